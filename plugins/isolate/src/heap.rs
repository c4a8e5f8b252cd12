//! The heap as the snapshot leaves it.
//!
//! After a run the host restores each page that was written, and looks at each that was near one.
//! Loading the runtime leaves holes all over the heap, so they are filled, and a run's allocations
//! then lie together at its top.

use std::hint::black_box;

use rquickjs::{Ctx, qjs};

/// Free heap, so that most runs never ask the host for memory.
const SPARE_BYTES: usize = 1 << 20;

/// QuickJS carves blocks up to this size, in steps of eight, out of arenas of its own.
const LARGEST_ARENA_BLOCK: usize = 504;

pub fn tidy(ctx: &Ctx<'_>) {
    let spare = black_box(Vec::<u8>::with_capacity(SPARE_BYTES));
    let top = spare.as_ptr().addr();
    drop(spare);

    for size in (3..SPARE_BYTES.ilog2()).rev().map(|power| 1 << power) {
        loop {
            let block = black_box(Vec::<u8>::with_capacity(size));
            if block.as_ptr().addr() >= top {
                break;
            }
            std::mem::forget(block);
        }
    }

    // The last block of each size stays too, and keeps a fresh arena ready.
    for size in (8..=LARGEST_ARENA_BLOCK).step_by(8) {
        #[allow(unsafe_code)]
        // SAFETY: the context is live, and the block is never used or freed.
        while unsafe { qjs::js_malloc(ctx.as_raw().as_ptr(), size as _) }.addr() < top {}
    }
}
