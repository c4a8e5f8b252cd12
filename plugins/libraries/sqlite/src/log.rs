//! A write-ahead log: the pages that have been committed, and are not yet in the database's file.
//! Its format is in section 4 of SQLite's "Database File Format".

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[index])
}

/// Brings `file` up to the log's last whole commit.
pub fn apply(log: &[u8], file: &mut Vec<u8>) {
    let Some((header, frames)) = log.split_at_checked(HEADER_BYTES) else { return };
    let (magic, page_bytes) = (word(header, 0), word(header, 2) as usize);
    if magic | 1 != 0x377F_0683 || !(512..=65_536).contains(&page_bytes) {
        return;
    }
    let read = if magic & 1 == 1 { u32::from_be_bytes } else { u32::from_le_bytes };
    let add = |sum: [u32; 2], bytes: &[u8]| {
        bytes.as_chunks().0.chunks_exact(2).fold(sum, |[first, second], pair| {
            let first = first.wrapping_add(read(pair[0])).wrapping_add(second);
            [first, second.wrapping_add(read(pair[1])).wrapping_add(first)]
        })
    };
    let (mut sum, mut uncommitted) = (add([0, 0], &header[..24]), Vec::new());
    for frame in frames.chunks_exact(FRAME_HEADER_BYTES + page_bytes) {
        let (own, page) = frame.split_at(FRAME_HEADER_BYTES);
        sum = add(add(sum, &own[..8]), page);
        // What follows is torn, or is left from before the log began again.
        if own[8..16] != header[16..24] || sum != [word(own, 4), word(own, 5)] {
            return;
        }
        uncommitted.push((word(own, 0) as usize, page));
        if let page_count @ 1.. = word(own, 1) as usize {
            file.resize(page_count.saturating_mul(page_bytes).min(file.len() + log.len()), 0);
            for (number, page) in uncommitted.drain(..) {
                let place = file.chunks_exact_mut(page_bytes).nth(number.wrapping_sub(1));
                place.into_iter().for_each(|place| place.copy_from_slice(page));
            }
        }
    }
}
