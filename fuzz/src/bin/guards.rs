//! The guards come to a verdict on any command, and nothing after a dangerous line hides it.

#![no_main]

use turnbox::fuzzing::passes_the_guards;

libfuzzer_sys::fuzz_target!(|command: &str| {
    passes_the_guards(command);
    assert!(!passes_the_guards(&format!("mkfs.ext4 /dev/sda1\n{command}")));
});
