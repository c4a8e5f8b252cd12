//! Files that are sound, or that every viewer reads, and that lopdf does not. Each function gives
//! the file with that mended, if it needs it.

use lopdf::xref::XrefEntry;
use lopdf::{Document, Object, Writer};

/// lopdf takes the encryption dictionary only by reference, and needs an `/ID`. An update at the
/// end of the file gives it both. `bytes` start at the header.
pub fn encryption(bytes: &[u8], document: &Document) -> Option<Vec<u8>> {
    let old = &document.trailer;
    let encrypt = old.get(b"Encrypt").ok()?;
    if encrypt.as_reference().is_ok() && old.has(b"ID") {
        return None;
    }
    let number = document.max_id.checked_add(1)?;
    let mut trailer = lopdf::Dictionary::new();
    for key in ["Root", "Info"] {
        old.get(key.as_bytes()).into_iter().for_each(|value| trailer.set(key, value.clone()));
    }
    trailer.set(
        "ID",
        old.get(b"ID").cloned().unwrap_or_else(|_| vec![Object::string_literal(""); 2].into()),
    );
    trailer.set("Encrypt", encrypt.as_reference().unwrap_or((number, 0)));
    trailer.set("Size", i64::from(number) + 1);
    trailer.set("Prev", document.xref_start as i64);

    let mut file = [bytes, b"\n"].concat();
    let object = file.len();
    file.extend(format!("{number} 0 obj\n").bytes());
    Writer::write_object(&mut file, encrypt).ok()?;
    file.extend(b"\nendobj\n");
    let table = file.len();
    file.extend(format!("xref\n{number} 1\n{object:010} 00000 n \ntrailer\n").bytes());
    Writer::write_object(&mut file, &trailer.into()).ok()?;
    file.extend(format!("\nstartxref\n{table}\n%%EOF\n").bytes());
    Some(file)
}

/// lopdf drops a stream that has a space, and not a line break, before its `endstream`.
pub fn stream_ends(bytes: &[u8], document: &Document) -> Option<Vec<u8>> {
    const END: &[u8] = b" endstream";
    let is_lost = |(&number, entry): (&u32, &XrefEntry)| match *entry {
        XrefEntry::Normal { generation, .. } => !document.has_object((number, generation)),
        _ => false,
    };
    if document.was_encrypted() || !document.reference_table.entries.iter().any(is_lost) {
        return None;
    }
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(END)).collect();
    let mut file = (!places.is_empty()).then(|| bytes.to_vec())?;
    places.into_iter().for_each(|at| file[at] = b'\n');
    Some(file)
}
