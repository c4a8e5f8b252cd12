//! HTTP requests, to the hosts that the plugin has requested.
//!
//! ```
//! use turnbox_guest::http::{Request, Response};
//!
//! turnbox_guest::testing::respond(|request| Ok(Response::new(200, format!("{:?}", request.url))));
//! let request = Request::get("https://api.example.com/items").query("name", "a b");
//! let response = request.header("Authorization", "Bearer {{secret:example}}").send()?;
//! assert_eq!(response.json::<String>()?, "https://api.example.com/items?name=a%20b");
//! # Ok::<(), turnbox_guest::Error>(())
//! ```

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// What to send.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// A whole one.
    pub url: String,
    /// Secrets are placeholders here.
    pub headers: Vec<(String, String)>,
    /// Nothing, for `GET` and `HEAD`.
    pub body: Option<Vec<u8>>,
}

/// What came back. No status is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Their names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Decompressed.
    pub body: Vec<u8>,
}

impl Request {
    /// One with no headers and no body.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self { method: method.to_owned(), url: url.into(), headers: Vec::new(), body: None }
    }

    /// A `GET`.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A `POST`.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds to the URL's query, escaped.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let [name, value] = [name, value].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
        self.url.truncate(self.url.find('#').unwrap_or(self.url.len()));
        self.url += &format!("{}{name}={value}", if self.url.contains('?') { '&' } else { '?' });
        self
    }

    /// Adds a header. In its value, the host fills in `{{secret:NAME}}`.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Sets the body to JSON, and says so in a header.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// Sends it, follows any redirects, and waits for all of the response.
    pub fn send(self) -> Result<Response> {
        hosted!(crate::bindings::fetch(self), crate::testing::fetch(self))
    }
}

impl Response {
    /// One with no headers, for a test.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Whether its status is from 200 to 299.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The first header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    /// Its body, as UTF-8.
    pub fn text(&self) -> Result<&str> {
        Ok(str::from_utf8(&self.body)?.trim_start_matches('\u{feff}'))
    }

    /// Its body, as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.text()?)?)
    }
}
