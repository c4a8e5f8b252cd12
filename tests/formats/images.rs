use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, InvalidDocument, TooLarge};

use super::{assert_gives, assert_refuses, python};
use crate::documents::{Pdf, line};
use crate::sandbox::{Sandbox, assert_says};

/// 40 by 20: red on the left, and clear on the right. `pixel` reads one by way of a BMP.
const PICTURE: &str = r#"
    const svg = (size, body) => `<svg xmlns="http://www.w3.org/2000/svg" ${size}>${body}</svg>`;
    const png = image.fromSvg(svg('width="40" height="20"', '<rect width="20" height="20" fill="red"/>'));
    const size = (bytes) => Object.values(image.info(bytes)).join(" ");
    const pixel = (bytes, x, y) => {
        const bmp = Buffer.from(image.convert(bytes, { crop: { x, y, width: 1, height: 1 }, format: "bmp" }));
        return [...bmp.subarray(bmp.readUInt32LE(10)).subarray(0, 3)].reverse().map((part) => Math.round(part / 255));
    };"#;

fn with_picture(code: &str) -> String {
    format!("{PICTURE} return {code}")
}

#[test]
fn a_picture_is_cropped_scaled_and_converted() {
    assert_gives(&[
        (
            &with_picture(
                "['jpg', 'webp', 'gif', 'bmp', 'tiff'].map((format) => size(image.convert(png, { height: 5, format })))",
            ),
            json!(["10 5 jpeg", "10 5 webp", "10 5 gif", "10 5 bmp", "10 5 tiff"]),
        ),
        (
            &with_picture(
                "[undefined, 'inside', 'cover'].map((fit) => size(image.convert(png, { width: 30, height: 30, fit })))",
            ),
            json!(["30 30 png", "30 15 png", "30 30 png"]),
        ),
        (
            &with_picture(
                "[5, 35].map((x) => pixel(image.convert(png, { format: 'jpeg' }), x, 5))",
            ),
            json!([[1, 0, 0], [1, 1, 1]]),
        ),
    ]);
}

#[test]
fn an_svgs_text_is_drawn_in_any_family() {
    let drawn = |text: &str| {
        format!(
            "image.fromSvg(svg('viewBox=\"0 0 20 20\"', '<text y=\"15\" font-size=\"20\" font-family=\"Nonesuch\">{text}</text>'), {{ width: 100 }})"
        )
    };
    assert_gives(&[(
        &with_picture(&format!(
            "[size({0}), pixel({0}, 30, 40), {0}.length > {1}.length]",
            drawn("█"),
            drawn("")
        )),
        json!(["100 100 png", [0, 0, 0], true]),
    )]);
}

#[test]
fn a_huge_or_broken_picture_is_refused() {
    let huge = "const bmp = Buffer.from(image.convert(png, { format: 'bmp' })); bmp.writeUInt32LE(30000, 18); bmp.writeUInt32LE(30000, 22);";
    assert_refuses(&[
        (
            &format!("{PICTURE} {huge} image.convert(bmp, {{ width: 1 }})"),
            TooLarge,
            "30000 by 30000",
        ),
        (&with_picture("image.convert(png, { width: 1e6 })"), TooLarge, "pixels"),
        (
            &with_picture("image.fromSvg(svg('width=\"1e6\" height=\"1e6\"', ''))"),
            TooLarge,
            "pixels",
        ),
        (&with_picture("image.show(png.slice(0, 60))"), InvalidDocument, "whole"),
        (
            &with_picture("image.convert(png, { crop: { x: 30, y: 0, width: 20, height: 5 } })"),
            BadRequest,
            "40 by 20",
        ),
        (
            &with_picture("Array.from({ length: 11 }, () => image.show(png))"),
            TooLarge,
            "10 pictures",
        ),
        ("image.info(Buffer.from('%PDF-1.7'))", InvalidDocument, "documents.render"),
    ]);
}

/// Its format and size, and whether a pixel is dark.
fn looked_at(sandbox: &Sandbox, data: &Value, [x, y]: [u32; 2]) -> Value {
    sandbox.put("shown", STANDARD.decode(data.as_str().unwrap()).unwrap());
    sandbox.value(&with_picture(&format!(
        "(async (it) => [size(it), pixel(it, {x}, {y})])(await fs.readBytes('shown'))"
    )))
}

#[test]
fn what_is_shown_is_scaled_and_has_nothing_clear() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .run(&format!("{PICTURE} image.show(image.convert(png, {{ width: 2000 }})); throw 1"));
    assert_eq!((outcome.ok, &*outcome.images[0].media_type), (false, "image/png"));
    assert_eq!(
        looked_at(&sandbox, &json!(outcome.images[0].data), [1500, 5]),
        json!(["1568 784 png", [1, 1, 1]])
    );
}

#[test]
fn a_pdfs_page_is_drawn() {
    let pdf = Pdf::of([line(72, 700, "First"), "0 0 1 rg 0 0 306 396 re f".to_owned()]);
    let sandbox = Sandbox::new().with([("a.pdf", pdf.bytes()), ("b.txt", b"text".to_vec())]);
    let code = "(async (it) => [size(it), pixel(it, 10, 250), pixel(it, 190, 10)])(await documents.render('a.pdf', { page: 2, width: 200 }))";
    assert_eq!(sandbox.value(&with_picture(code)), json!(["200 259 png", [0, 0, 1], [1, 1, 1]]));

    let viewed = sandbox.call("view_image", json!({ "path": "a.pdf", "page": 2 })).unwrap();
    assert_eq!(
        looked_at(&sandbox, &viewed["images"][0]["data"], [5, 1500]),
        json!(["1212 1568 png", [0, 0, 1]])
    );
    assert_eq!(viewed["page_count"], 2);
    assert_says(&sandbox.error("documents.render('a.pdf', { page: 3 })"), BadRequest, "1 to 2");
    assert_says(&sandbox.error("documents.render('a.pdf', { width: 1e5 })"), BadRequest, "`width`");
    assert_says(
        &sandbox.call("view_image", json!({ "path": "b.txt" })).unwrap_err(),
        InvalidDocument,
        "b.txt",
    );
}

#[test]
#[ignore = "needs Python and Pillow"]
fn a_photograph_is_upright_and_noise_is_made_small_enough() {
    let sandbox = Sandbox::new();
    let code = "import random
from PIL import Image
photo, exif = Image.new('RGB', (40, 20), 'blue'), Image.Exif()
exif[0x112] = 6
photo.save('turned.jpg', exif=exif)
random.seed(1)
result = Image.frombytes('RGB', (1000, 1000), random.randbytes(3_000_000)).save('noise.png')";
    python(&sandbox, code);
    let convert = "const photo = await fs.readBytes('turned.jpg'); await fs.write('out.webp', image.convert(photo, { width: 10, format: 'webp' })); image.info(photo)";
    assert_eq!(sandbox.value(convert), json!({ "width": 20, "height": 40, "format": "jpeg" }));
    assert_eq!(
        python(
            &sandbox,
            "from PIL import Image\nresult = Image.open('out.webp').convert('RGB').size"
        ),
        json!([10, 20])
    );
    let shown = &sandbox.call("view_image", json!({ "path": "noise.png" })).unwrap()["images"][0];
    assert!(
        shown["media_type"] == "image/jpeg" && shown["data"].as_str().unwrap().len() < 1_000_000
    );
}

#[test]
#[ignore = "needs Python"]
fn no_page_of_a_tiff_is_lost_and_no_edge_is_darkened() {
    let sandbox = Sandbox::new();
    let make = "from PIL import Image
first, *rest = [Image.new('L', (side, side)) for side in [3, 4, 5]]
first.save('a.tiff', save_all=True, append_images=rest)
half = Image.new('RGBA', (8, 8))
half.paste('white', (0, 0, 3, 8))
result = half.save('half.png')";
    python(&sandbox, make);
    let code = "const file = await fs.readBytes('a.tiff');
        await fs.write('small.png', image.convert(await fs.readBytes('half.png'), { width: 1 }));
        [image.info(file).pages, image.info(image.convert(file, { page: 3, format: 'gif' })).width]";
    assert_eq!(sandbox.value(code), json!([3, 5]));
    assert_says(&sandbox.error("image.show(await fs.readBytes('a.tiff'))"), BadRequest, "3 pages");
    let viewed = sandbox.call("view_image", json!({ "path": "a.tiff", "page": 2 })).unwrap();
    assert_eq!([&viewed["page_count"], &viewed["width"]], [3, 4]);
    let red = "from PIL import Image\nresult = Image.open('small.png').getpixel((0, 0))[0]";
    assert_eq!(python(&sandbox, red), 255);
}
