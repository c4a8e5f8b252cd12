//! Any file is read or refused.

#![no_main]

use memchr::memmem;
use pdf_text::{File, Pdf};

/// Makes a file of the objects between form feeds. Its lengths and offsets are right, or few
/// mutations would get past them.
fn assembled(objects: &[u8]) -> Vec<u8> {
    let (mut file, mut table) = (b"%PDF-1.7\n".to_vec(), vec!["0000000000 65535 f \n".to_owned()]);
    for object in objects.split(|&byte| byte == b'\x0C') {
        file.push(b'\n');
        table.push(format!("{:010} 00000 n \n", file.len()));
        file.extend(format!("{} 0 obj\n", table.len() - 1).bytes());
        match memmem::find(object, b">>stream\n").map(|at| (&object[..at], &object[at + 9..])) {
            Some((entries, data)) => {
                let length = format!("/Length {}>>\nstream\n", data.len());
                file.extend([entries, length.as_bytes(), data, b"\nendstream"].concat());
            }
            None => file.extend(object),
        }
        file.extend(b"\nendobj\n");
    }
    let (size, rows, start) = (table.len(), table.concat(), file.len());
    let trailer = format!("<</Size {size}/Root 1 0 R/Info 1 0 R>>");
    file.extend(
        format!("xref\n0 {size}\n{rows}trailer\n{trailer}\nstartxref\n{start}\n%%EOF\n").bytes(),
    );
    file
}

fn read(bytes: &[u8]) {
    let Ok(file) = File::parse(bytes, None) else { return };
    let Ok(mut pdf) = Pdf::new(&file) else { return };
    drop((pdf.metadata(), pdf.outline()));
    for index in 0..pdf.page_count().min(4) {
        assert!(pdf.page(index).is_some());
    }
}

libfuzzer_sys::fuzz_target!(|objects: &[u8]| {
    let file = assembled(objects);
    read(&file);
    // Cut short, it has to be repaired.
    read(&file[..file.len() - objects.len() % 400 % file.len()]);
});
