//! Has a function for each kind of WIT type, and uses WASI as any library would.

use std::error::Error;
use std::fs;
use std::io::{Read, Write};

use exports::example::foreign::{shapes, system};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

wit_bindgen::generate!({ world: "foreign", generate_all });
export!(Foreign);

struct Foreign;

impl Guest for Foreign {
    fn add(a: u8, b: Option<u8>) -> u32 {
        u32::from(a) + u32::from(b.unwrap_or(100))
    }
}

impl shapes::GuestCanvas for Foreign {
    fn new() -> Self {
        Self
    }
}

impl shapes::Guest for Foreign {
    type Canvas = Self;

    fn echo(drawing: shapes::Drawing) -> shapes::Drawing {
        drawing
    }

    fn divide(a: f64, b: f64) -> Result<f64, shapes::Colour> {
        if b < 0.0 { Err(shapes::Colour::DarkBlue) } else { Ok(a / b) }
    }

    fn version() -> String {
        "of shapes".to_owned()
    }

    fn nested(_: Option<Option<u8>>) {}
}

impl system::Guest for Foreign {
    fn copy_file(source: String, target: String) -> Result<u64, String> {
        let copy = || std::io::copy(&mut fs::File::open(source)?, &mut fs::File::create(target)?);
        copy().map_err(|cause| cause.to_string())
    }

    fn stamp(path: String) -> Result<(), String> {
        let stamp = || {
            fs::File::options().write(true).open(&path)?.write_all(b"[[")?;
            fs::File::options().append(true).open(&path)?.write_all(b"]]")
        };
        stamp().map_err(|cause| cause.to_string())
    }

    fn request(post: bool, authority: String, body: String) -> Result<(u16, String), String> {
        request(post, &authority, &body).map_err(|cause| cause.to_string())
    }

    fn setting(key: String) -> Option<String> {
        wasi::config::store::get(&key).unwrap()
    }

    fn version() -> String {
        "of system".to_owned()
    }
}

fn request(post: bool, authority: &str, text: &str) -> Result<(u16, String), Box<dyn Error>> {
    let headers = Fields::from_list(&[("x-key".to_owned(), b"{{secret:key}}".into())])?;
    let request = OutgoingRequest::new(if post { headers } else { Fields::new() });
    request.set_method(if post { &Method::Post } else { &Method::Get }).unwrap();
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(authority)).or(Err("the authority is too long"))?;
    request.set_path_with_query(Some("/a?b")).unwrap();
    let body = request.body().unwrap();
    let pending = outgoing_handler::handle(request, None)?;
    body.write().unwrap().write_all(text.as_bytes())?;
    OutgoingBody::finish(body, None)?;

    pending.subscribe().block();
    let (response, mut text) = (pending.get().unwrap().unwrap()?, String::new());
    let body = response.consume().unwrap();
    body.stream().unwrap().read_to_string(&mut text)?;
    Ok((response.status(), text))
}
