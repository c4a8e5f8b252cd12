//! A way through a file's objects that follows references, and finds null where anything is amiss.

use lopdf::{Dictionary, Document, Object, ObjectId};

pub const MAX_STREAM_BYTES: usize = 64 << 20;

static NULL: Object = Object::Null;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    object: &'a Object,
    /// Set if it was reached by a reference.
    pub id: Option<ObjectId>,
    /// Whether that reference leads nowhere.
    pub is_lost: bool,
}

impl<'a> Node<'a> {
    fn new(document: &'a Document, object: Option<&'a Object>) -> Self {
        let found = document.dereference(object.unwrap_or(&NULL));
        let is_lost = found.is_err();
        let (id, object) = found.unwrap_or((None, &NULL));
        Self { document, object, id, is_lost }
    }

    pub fn at(document: &'a Document, id: ObjectId) -> Self {
        Self { id: Some(id), ..Self::new(document, document.objects.get(&id)) }
    }

    pub fn trailer(document: &'a Document, key: &str) -> Self {
        Self::new(document, document.trailer.get(key.as_bytes()).ok())
    }

    /// The same for the same object, however it was reached.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.object).addr()
    }

    pub fn exists(self) -> bool {
        !self.object.is_null()
    }

    pub fn is_stream(self) -> bool {
        matches!(self.object, Object::Stream(_))
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    fn dictionary(self) -> Option<&'a Dictionary> {
        match self.object {
            Object::Dictionary(dictionary) => Some(dictionary),
            Object::Stream(stream) => Some(&stream.dict),
            _ => None,
        }
    }

    pub fn get(self, key: impl AsRef<[u8]>) -> Self {
        let entry = self.dictionary().and_then(|entries| entries.as_hashmap().get(key.as_ref()));
        Self::new(self.document, entry)
    }

    /// Its own entry, or the nearest parent's.
    pub fn inherited(self, key: &str) -> Self {
        let lineage = std::iter::successors(Some(self), |node| Some(node.get("Parent")));
        let entries = lineage.take(64).take_while(|node| node.exists()).map(|node| node.get(key));
        entries.into_iter().find(|entry| entry.exists()).unwrap_or(self.get(key))
    }

    fn array(self) -> &'a [Object] {
        self.object.as_array().map_or(&[], Vec::as_slice)
    }

    pub fn is_array(self) -> bool {
        matches!(self.object, Object::Array(_))
    }

    pub fn item(self, index: usize) -> Self {
        Self::new(self.document, self.array().get(index))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.array().iter().map(move |item| Self::new(self.document, Some(item)))
    }

    pub fn number(self) -> Option<f32> {
        self.object.as_float().ok()
    }

    pub fn integer(self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    pub fn numbers<const N: usize>(self) -> Option<[f32; N]> {
        self.items().take(N).map(Self::number).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Left, bottom, right and top, whichever corners were given.
    pub fn rectangle(self) -> Option<[f32; 4]> {
        self.numbers().map(|[a, b, c, d]| [a.min(c), b.min(d), a.max(c), b.max(d)])
    }

    /// The bytes of a name or a string.
    pub fn name(self) -> &'a [u8] {
        self.object.as_name().or_else(|_| self.object.as_str()).unwrap_or_default()
    }

    pub fn text(self) -> Option<String> {
        lopdf::decode_text_string(self.object).ok()
    }

    /// A stream's content, decompressed.
    pub fn data(self) -> Option<Vec<u8>> {
        let stream = self.object.as_stream().ok()?;
        let data = stream.get_plain_content_with_limit(MAX_STREAM_BYTES).ok()?;
        // lopdf gives nothing, and no error, for what it cannot inflate.
        let could_be_empty = match stream.content[..] {
            [] => true,
            [method, ..] => {
                stream.content.len() < 32
                    && (method & 0x0F == 8 || self.get("Filter").name() != b"FlateDecode")
            }
        };
        (!data.is_empty() || could_be_empty).then_some(data)
    }
}
