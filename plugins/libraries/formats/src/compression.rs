//! gzip, which is read and written, and xz and bzip2, which are read.

use std::io::{Read, Write};

use bzip2::bufread::MultiBzDecoder;
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use library_kit::{Packed, Result, fail, room};
use lzma_rust2::XzReader;
use serde_bytes::{ByteBuf, Bytes};

use crate::archive::{damaged, unpack, written};

/// None if the bytes are not compressed.
pub fn decompressing(bytes: &[u8]) -> Result<Option<Box<dyn Read + '_>>> {
    Ok(Some(match bytes {
        [0x1F, 0x8B, ..] => Box::new(MultiGzDecoder::new(bytes)),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(MultiBzDecoder::new(bytes)),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(XzReader::new_mem_limit(bytes, true, (room() / 2048) as u32))
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] => fail!(
            InvalidDocument,
            "This is compressed with zstd, and only gzip, xz and bzip2 are read. Get it as one of those."
        ),
        _ => return Ok(None),
    }))
}

pub fn compress((bytes,): (&Bytes,)) -> Result<ByteBuf> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    written(encoder.write_all(bytes).and_then(|()| encoder.finish()))
}

pub fn decompress((bytes,): (&Bytes,)) -> Result<Packed> {
    let source = decompressing(bytes)?.ok_or_else(|| damaged("gzip", "it is not compressed"))?;
    let mut packed = Packed::default();
    unpack("gzip", source, &mut packed, "Ask the operator to raise `--memory`").map(|()| packed)
}
