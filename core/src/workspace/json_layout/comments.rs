//! Which item a comment belongs to: the one on its line, or else the one below it.

/// What stands between two items, without its comma.
pub struct Gap {
    /// The rest of the line of the item before.
    pub trail: String,
    pub lead: String,
    pub has_comma: bool,
}

impl Gap {
    pub fn of(written: &str) -> Self {
        // With a value after it, a trailing comma is not blanked.
        let mut bare = format!("{written}0");
        let _ = json_strip_comments::strip(&mut bare);
        let (mut trail, comma) = (written.to_owned(), bare.find(','));
        if let Some(at) = comma {
            trail.remove(at);
            bare.remove(at);
        }
        let end = bare.find('\n').map_or(0, |at| at - usize::from(trail[..at].ends_with('\r')));
        Self { lead: trail.split_off(end), trail, has_comma: comma.is_some() }
    }
}
