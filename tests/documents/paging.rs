use serde_json::{Value, json};
use turnbox::Access;
use turnbox::ErrorCode::{BadRequest, OutsideWorkspace, PasswordRequired};

use super::{Pdf, line};
use crate::sandbox::{Printed, Sandbox, assert_says, value_of, wait, with_sdk};

fn numbered(pages: u32) -> Pdf {
    Pdf::of((1..=pages).map(|page| {
        line(50, 700, &format!("Page {page}: the nee-")) + &line(50, 688, "dle, and a NEEDLE.")
    }))
}

/// The result of a call, and of each `next` after it.
fn all_of(sandbox: &Sandbox, tool: &str, input: Value) -> Vec<Value> {
    let call =
        |input: &Value| input.is_object().then(|| sandbox.on_pdf(tool, input.clone()).unwrap());
    std::iter::successors(call(&input), |result| call(&result["next"])).collect()
}

fn each(results: &[Value], list: &str, field: &str) -> Vec<Value> {
    results
        .iter()
        .flat_map(|result| result[list].as_array().unwrap())
        .map(|item| item[field].clone())
        .collect()
}

#[test]
fn following_next_reads_every_page_once() {
    let sandbox = numbered(30).sandbox();
    let results = all_of(&sandbox, "read", json!({ "start_page": 2, "end_page": 999 }));
    assert_eq!(results[0]["next"], json!({ "path": "a.pdf", "start_page": 14, "end_page": 999 }));
    assert_eq!(
        results.iter().map(|result| &result["truncated"]).collect::<Vec<_>>(),
        [true, true, false]
    );
    assert_eq!(each(&results, "pages", "page"), (2..=30).collect::<Vec<_>>());
    for (input, words) in [
        (json!({ "start_page": 0 }), "1 to 30"),
        (json!({ "start_page": 31 }), "1 to 30"),
        (json!({ "start_page": 3, "end_page": 2 }), "before"),
        (json!({ "start_character": 900 }), "has 35 characters"),
    ] {
        assert_says(&sandbox.on_pdf("read", input).unwrap_err(), BadRequest, words);
    }
}

#[test]
fn a_dense_page_is_read_in_pieces_that_join() {
    let rows = (0..900).map(|row| format!("({row:03}{}) '", r"\351".repeat(96)));
    let dense = format!("BT /F 0.5 Tf 0.6 TL 50 780 Td {} ET", rows.collect::<String>());
    let results = all_of(&Pdf::of([line(50, 700, "short"), dense]).sandbox(), "read", json!({}));
    assert_eq!(
        results[1]["next"],
        json!({ "path": "a.pdf", "start_page": 2, "start_character": 40_000 })
    );
    let text: String =
        each(&results[1..], "pages", "text").iter().map(|text| text.as_str().unwrap()).collect();
    assert_eq!(
        text,
        (0..900).map(|row| format!("{row:03}{}", "é".repeat(96))).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn following_next_finds_every_match_once() {
    let sandbox = numbered(4).sandbox();
    let results = all_of(&sandbox, "search", json!({ "query": "needle", "limit": 3 }));
    assert_eq!(
        (results.len(), each(&results, "matches", "page")),
        (3, [1, 1, 2, 2, 3, 3, 4, 4].map(Value::from).into())
    );
    assert_eq!(results[0]["matches"][0]["text"], "Page 1: the nee- dle, and a NEEDLE.");
    assert_eq!(
        sandbox.on_pdf("search", json!({ "query": "n.edle" })).unwrap(),
        json!({ "matches": [], "next": null })
    );
    assert_says(
        &sandbox.on_pdf("search", json!({ "query": " " })).unwrap_err(),
        BadRequest,
        "`query`",
    );
}

#[test]
fn inspection_gives_metadata_and_the_outline() {
    let mut pdf = numbered(2);
    let (first, second) = (pdf.pages[0].clone(), pdf.pages[1].clone());
    let child = pdf.add("<< /Title <FEFF65E5672C> /A << /S /GoTo /D (end) >> >>");
    // It is its own next.
    let top = pdf.add(format!(
        "<< /Title (One) /Dest [{first} /Fit] /First {child} /Next {} 0 R >>",
        pdf.objects.len() + 3
    ));
    pdf.catalogue = format!(
        "/Outlines << /First {top} >> /Names << /Dests << /Kids [<< /Names [(end) << /D [{second} /Fit] >>] >>] >> >>"
    );
    pdf.trailer = format!(
        "/Info {}",
        pdf.add(r"<< /Title (Caf\351) /Author () /CreationDate (D:20240131120000+01'00') >>")
    );
    let wanted = json!({
        "page_count": 2, "image_only": false, "encrypted": false,
        "metadata": { "created": "2024-01-31T12:00:00+01:00", "pdf_version": "1.7", "title": "Café" },
        "outline": [{ "title": "One", "level": 1, "page": 1 }, { "title": "日本", "level": 2, "page": 2 }],
    });
    assert_eq!(pdf.sandbox().on_pdf("inspect", json!({})).unwrap(), wanted);
}

#[test]
fn a_scan_is_image_only_unless_it_has_a_text_layer() {
    let picture = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI ";
    let with_layer = format!("{picture} 3 Tr {}", line(50, 700, "recognised"));
    for (pages, wanted) in
        [([picture, ""], true), ([picture, &with_layer], false), (["", ""], false)]
    {
        assert_eq!(
            Pdf::of(pages).sandbox().on_pdf("inspect", json!({})).unwrap()["image_only"],
            wanted
        );
    }
    assert_eq!(Pdf::of([picture]).read()[0]["problem"], "image_only");
    let stamped = format!("q 612 0 0 792 0 0 cm {picture} Q {}", line(50, 20, "BATES 0001"));
    assert_eq!(Pdf::of([stamped]).read()[0]["problem"], "mostly_image");
}

#[test]
fn a_read_only_script_reads_documents_as_they_are_now() {
    let sandbox = numbered(13).sandbox();
    let script = with_sdk(
        "const first = await documents.read('/a.pdf');
         const rest = await documents.read('a.pdf', first.next);
         const found = await documents.search('a.pdf', 'page 13', { startPage: 2 });
         [(await documents.inspect('a.pdf')).page_count, rest.pages[0].page, found.matches[0].page]",
    );
    assert_eq!(
        value_of(wait(sandbox.turn(Access::ReadOnly).run_code(script))),
        json!([13, 13, 13])
    );
    sandbox.put("a.pdf", numbered(2).bytes());
    assert_eq!(sandbox.value("(await documents.inspect('a.pdf')).page_count"), 2);
    assert_says(&sandbox.error("await documents.read('../a.pdf')"), OutsideWorkspace, "a.pdf");
}

#[test]
#[ignore = "needs qpdf"]
fn each_kind_of_encryption_opens_with_either_password_or_the_empty_one() {
    let sandbox = Sandbox::new().with([("plain.pdf", Pdf::of([line(50, 700, "secret")]).bytes())]);
    for strength in [&["40"][..], &["128", "--use-aes=n"], &["128", "--use-aes=y"], &["256"]] {
        for user in ["", "sésame"] {
            let mut qpdf = sandbox.program("qpdf");
            qpdf.args([
                "--allow-weak-crypto",
                "--object-streams=generate",
                "--encrypt",
                user,
                "owner",
            ])
            .args(strength);
            Printed::from(qpdf.args(["--", "plain.pdf", "a.pdf"]).output().unwrap()).success();
            for password in [user, "owner"] {
                let input = json!({ "password": Some(password).filter(|given| !given.is_empty()) });
                assert_eq!(
                    sandbox.read_pdf(input.clone())["pages"][0]["text"],
                    "secret",
                    "{strength:?} {password}"
                );
                assert_eq!(sandbox.on_pdf("inspect", input).unwrap()["encrypted"], true);
            }
        }
        // The same file, with the encryption dictionary in its trailer and not in an object.
        let mut qpdf = sandbox.program("qpdf");
        qpdf.args(["--allow-weak-crypto", "--encrypt", "sesame", "owner"]).args(strength);
        Printed::from(qpdf.args(["--", "plain.pdf", "a.pdf"]).output().unwrap()).success();
        let file: String = sandbox.bytes("a.pdf").into_iter().map(char::from).collect();
        let (body, reference) = file.rsplit_once("/Encrypt ").unwrap();
        let (number, rest) = reference.split_once(" 0 R").unwrap();
        let dictionary = body
            .rsplit_once(&format!("\n{number} 0 obj"))
            .unwrap()
            .1
            .split("endobj")
            .next()
            .unwrap();
        sandbox.put(
            "a.pdf",
            format!("{body}/Encrypt {dictionary}{rest}")
                .chars()
                .map(|byte| byte as u8)
                .collect::<Vec<_>>(),
        );
        assert_eq!(sandbox.read_pdf(json!({ "password": "sesame" }))["pages"][0]["text"], "secret");
        assert_says(
            &sandbox.on_pdf("inspect", json!({})).unwrap_err(),
            PasswordRequired,
            "`password`",
        );
        assert_says(
            &sandbox.on_pdf("read", json!({ "password": "x" })).unwrap_err(),
            PasswordRequired,
            "does not open",
        );
    }
}
