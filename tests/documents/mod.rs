//! PDFs, each of which the tests generate.

mod damage;
mod fonts;
mod forms;
mod layout;
mod paging;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A file under construction. Objects 1 and 2 are its catalogue and its page tree.
#[derive(Default)]
pub struct Pdf {
    objects: Vec<Vec<u8>>,
    pages: Vec<String>,
    /// More entries for the catalogue, the trailer, and the resources that every page inherits.
    catalogue: String,
    trailer: String,
    fonts: String,
    resources: String,
}

impl Pdf {
    pub fn of(pages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut pdf = Self::default();
        pages.into_iter().for_each(|content| drop(pdf.page(content, "")));
        pdf
    }

    /// Gives a reference to the object.
    fn add(&mut self, object: impl AsRef<[u8]>) -> String {
        self.objects.push(object.as_ref().into());
        format!("{} 0 R", self.objects.len() + 2)
    }

    fn stream(&mut self, entries: &str, data: impl AsRef<[u8]>) -> String {
        let head = format!("<< {entries} /Length {} >>\nstream\n", data.as_ref().len());
        self.add([head.as_bytes(), data.as_ref(), b"\nendstream"].concat())
    }

    fn page(&mut self, content: impl AsRef<[u8]>, entries: &str) -> String {
        let content = self.stream("", content);
        self.page_of(&content, entries)
    }

    fn page_of(&mut self, contents: &str, entries: &str) -> String {
        let page =
            self.add(format!("<< /Type /Page /Parent 2 0 R /Contents {contents} {entries} >>"));
        self.pages.push(page.clone());
        page
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Self { objects, pages, catalogue, trailer, fonts, resources } = self;
        let root = format!("<< /Type /Catalog /Pages 2 0 R {catalogue} >>");
        let tree = format!(
            "<< /Type /Pages /Kids [{}] /Count {} /MediaBox [0 0 612 792] /Resources << {resources} /Font << {fonts}
             /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >> >> >>",
            pages.join(" "),
            pages.len()
        );
        let (mut file, mut table) = (b"%PDF-1.7\n".to_vec(), String::from("0000000000 65535 f \n"));
        for (number, object) in
            (1..).zip([root.into_bytes(), tree.into_bytes()].iter().chain(objects))
        {
            table += &format!("{:010} 00000 n \n", file.len());
            file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
        }
        let (size, start) = (objects.len() + 3, file.len());
        file.extend(format!("xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n").bytes());
        file
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox::new().with([("a.pdf", self.bytes())])
    }

    fn read(&self) -> Vec<Value> {
        self.sandbox().read_pdf(json!({}))["pages"].as_array().unwrap().clone()
    }

    /// The text of each page, none of which may have a problem.
    #[track_caller]
    fn texts(&self) -> Vec<String> {
        let pages = self.read();
        assert!(pages.iter().all(|page| page["problem"].is_null()), "{pages:?}");
        pages.iter().map(|page| page["text"].as_str().unwrap().to_owned()).collect()
    }
}

/// A line in 10-point Helvetica.
pub fn line(x: i32, y: i32, text: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n")
}

impl Sandbox {
    fn on_pdf(&self, tool: &str, mut input: Value) -> Result<Value, turnbox::Error> {
        input["path"] = "a.pdf".into();
        self.call(&format!("workspace_document_{tool}"), input)
    }

    #[track_caller]
    fn read_pdf(&self, input: Value) -> Value {
        self.on_pdf("read", input).unwrap()
    }
}
