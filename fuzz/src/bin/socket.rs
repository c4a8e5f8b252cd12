//! Each request to a capability's socket has a value or an error for its answer.

#![no_main]

use serde_json::Value;
use turnbox::fuzzing::answer;
use turnbox_fuzz::{turn, wait};

libfuzzer_sys::fuzz_target!(|lines: &[u8]| {
    for text in wait(answer(&turn(), lines)).unwrap() {
        let answer: Value = serde_json::from_str(&text).unwrap();
        assert!(answer.get("value").is_some() != answer.get("error").is_some(), "{text}");
        assert_ne!(answer["error"]["code"], "internal", "{text}");
    }
});
