//! The URL Standard, from the `url` crate.

use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use url::{Url, form_urlencoded, quirks};

struct Parts(Url);

impl<'js> IntoJs<'js> for Parts {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let (Self(url), object) = (&self, Object::new(ctx.clone())?);
        let parts = [
            ("href", quirks::href(url)),
            ("origin", &quirks::origin(url)),
            ("protocol", quirks::protocol(url)),
            ("username", quirks::username(url)),
            ("password", quirks::password(url)),
            ("host", quirks::host(url)),
            ("hostname", quirks::hostname(url)),
            ("port", quirks::port(url)),
            ("pathname", quirks::pathname(url)),
            ("search", quirks::search(url)),
            ("hash", quirks::hash(url)),
        ];
        parts.into_iter().try_for_each(|(name, part)| object.set(name, part))?;
        Ok(object.into_value())
    }
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "parse" => parse,
        "set" => set,
        "parseQuery" => |query: String| {
            let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
            pairs.map(|(name, value)| vec![name, value]).collect::<Vec<_>>()
        },
        "escapeQuery" => |text: String| {
            form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
        },
    })
}

fn parse(input: String, base: Option<String>) -> Option<Parts> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().map(Parts)
}

/// As the standard has it, a value that a part cannot take leaves the URL as it was.
fn set(href: String, part: String, value: String) -> Option<Parts> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(Parts(url))
}
