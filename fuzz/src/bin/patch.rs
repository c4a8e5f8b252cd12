//! A patch is applied, or is refused for a reason of its own.

#![no_main]

use turnbox::ErrorCode;
use turnbox::fuzzing::preview;
use turnbox_fuzz::{turn, wait};

libfuzzer_sys::fuzz_target!(|patch: &str| {
    if let Err(error) = wait(preview(&turn(), patch.to_owned())) {
        assert_ne!(error.code, ErrorCode::Internal, "{error}");
    }
});
