//! Advice that holds only where the operator has the command line.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_COMMAND_LINE: AtomicBool = AtomicBool::new(false);

/// Says that this process is the command `turnbox`, so that messages may name its flags and commands.
pub fn note_command_line() {
    IS_COMMAND_LINE.store(true, Ordering::Relaxed);
}

/// Whether [`note_command_line`] has been called.
pub fn is_command_line() -> bool {
    IS_COMMAND_LINE.load(Ordering::Relaxed)
}

/// The first text in the command `turnbox`. In any other program it is the second, or nothing.
#[macro_export]
macro_rules! hint {
    ($on_command_line:literal) => {
        $crate::hint!($on_command_line, "")
    };
    ($on_command_line:literal, $embedded:literal) => {
        if $crate::is_command_line() { format!($on_command_line) } else { format!($embedded) }
    };
}
