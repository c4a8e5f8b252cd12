//! Writes a JSON value over an older text of it, so that what has not changed keeps its digits,
//! its escapes, its order, its spacing and its comments.

mod comments;
mod pairing;
mod pointer;
mod syntax;

use turnbox_gate::{Result, fail, size};

use self::comments::Gap;
pub(super) use self::pointer::set;
use self::syntax::{Container, is_same_scalar};
use super::view::Deadline;

/// What is deeper is written as it was given.
const MAX_DEPTH: usize = 128;

/// `old` is `written` with its comments blanked. It and `new` are valid JSON.
pub(super) fn merge(
    texts: [&str; 2],
    new: &str,
    deadline: Deadline,
    limit: usize,
) -> Result<String> {
    merge_part(texts, [texts[1].trim_ascii(); 2], new, deadline, limit)
}

/// Likewise for one `part` of `old`, which is in `parent`.
fn merge_part(
    [written, old]: [&str; 2],
    [parent, part]: [&str; 2],
    new: &str,
    deadline: Deadline,
    limit: usize,
) -> Result<String> {
    let value = old.trim_ascii();
    let (before, after) = old.split_at(part.as_ptr().addr() - old.as_ptr().addr());
    // An empty file of settings shows no habits.
    let top = Container::of(value).filter(|top| !top.items.is_empty());
    let layout = Layout {
        newline: if written.contains("\r\n") { "\r\n" } else { "\n" },
        indent: top
            .as_ref()
            .and_then(|top| top.gap(0).rsplit_once('\n'))
            .map_or("  ", |(_, indent)| indent),
        space: if top.is_none() || value.contains("\": ") || value.contains(", ") {
            " "
        } else {
            ""
        },
    };
    let is_tall = top.is_none() || parent.contains('\n');
    let (out, margin) = (String::new(), String::new());
    let mut merger = Merger { written, old, layout, out, margin, deadline, limit };
    merger.put(before)?;
    merger.write(Some(part), new.trim_ascii(), is_tall, 0)?;
    merger.put(&after[part.len()..]).map(|()| merger.out)
}

/// How the file is written, for what is added to it.
struct Layout<'a> {
    newline: &'a str,
    indent: &'a str,
    /// After a colon or a comma.
    space: &'a str,
}

struct Merger<'a> {
    written: &'a str,
    old: &'a str,
    layout: Layout<'a>,
    out: String,
    /// The indentation of the line that is being written.
    margin: String,
    deadline: Deadline,
    limit: usize,
}

impl<'a> Merger<'a> {
    /// A part of the old text with its comments back, or any other text as it is.
    fn as_written<'p>(&self, piece: &'p str) -> &'p str
    where
        'a: 'p,
    {
        let start = piece.as_ptr().addr().wrapping_sub(self.old.as_ptr().addr());
        self.written.get(start..).and_then(|rest| rest.get(..piece.len())).unwrap_or(piece)
    }

    /// A gap's spacing, for another place than its own.
    fn spacing(&self, gap: &str) -> String {
        let (Layout { newline, space, .. }, mark) = (&self.layout, gap.trim_ascii());
        match gap.rsplit_once('\n') {
            _ if self.as_written(gap) == gap => gap.to_owned(),
            Some((_, indent)) if indent.trim_ascii().is_empty() => {
                format!("{mark}{newline}{indent}")
            }
            _ => format!("{mark}{space}"),
        }
    }

    /// `is_tall` says whether what is new here has a line for each item.
    fn write(&mut self, old: Option<&str>, new: &str, is_tall: bool, depth: usize) -> Result<()> {
        let unchanged = old.filter(|old| *old == new || is_same_scalar(old, new));
        let container =
            (unchanged.is_none() && depth < MAX_DEPTH).then(|| Container::of(new)).flatten();
        let Some(new) = container else { return self.put(unchanged.unwrap_or(new)) };
        if let Err(late) = self.deadline.check() {
            fail!(Timeout, "The file's layout could not be kept: {late}. Write it as text.");
        }
        let old = old.and_then(Container::of).filter(|old| old.brackets() == new.brackets());
        let [open, close] = new.brackets();
        match old {
            Some(old) if old.items.is_empty() && new.items.is_empty() => return self.put(old.text),
            Some(old) if !old.items.is_empty() && !new.items.is_empty() => {
                self.put(open)?;
                self.write_over(&old, &new, depth)?;
            }
            old => {
                self.put(open)?;
                let inside = old.filter(|old| old.items.is_empty()).map_or("", |old| old.gap(0));
                let comments = self.as_written(inside).trim_ascii_end();
                self.put(comments)?;
                let is_tall = is_tall || !comments.is_empty();
                self.write_anew(&new, is_tall, depth)?;
            }
        }
        self.put(close)
    }

    fn write_over(&mut self, old: &Container<'_>, new: &Container<'_>, depth: usize) -> Result<()> {
        let (first, last) = (old.gap(0), old.items.len() - 1);
        let usual = match last {
            0 if first.contains('\n') => format!(",{}", self.spacing(first)),
            0 => format!(",{}", self.layout.space),
            _ => self.spacing(old.gap(last)),
        };
        let is_tall = usual.contains('\n');
        let has_comments = (0..=last + 1).any(|at| self.as_written(old.gap(at)) != old.gap(at));
        // The gap that followed what was written last.
        let mut after = Some(0);
        for (place, (index, counterpart)) in pairing::pair(old, new).into_iter().enumerate() {
            let (item, own) = (&new.items[index], counterpart.map(|at| &old.items[at]));
            match counterpart {
                _ if has_comments => self.rejoin(old, [after, counterpart], place > 0, &usual)?,
                _ if place == 0 => self.put_gap(first)?,
                Some(at @ 1..) => self.put_gap(old.gap(at))?,
                _ => self.put_gap(&usual)?,
            }
            after = counterpart.map(|at| at + 1);
            self.put(own.unwrap_or(item).key)?;
            match counterpart {
                Some(at) => self.put_gap(old.colon(at))?,
                None => self.put_gap(&self.spacing(old.colon(last)))?,
            }
            self.write(own.map(|own| own.value), item.value, is_tall, depth + 1)?;
        }
        if !has_comments {
            return self.put_gap(old.gap(last + 1));
        }
        let has_comma = Gap::of(self.as_written(old.gap(last + 1))).has_comma;
        self.rejoin(old, [after, Some(last + 1)], has_comma, &usual)
    }

    /// Writes the start of one of the old gaps, and the end of another.
    fn rejoin(
        &mut self,
        old: &Container<'_>,
        [before, after]: [Option<usize>; 2],
        has_comma: bool,
        usual: &str,
    ) -> Result<()> {
        if let Some(same) = before.filter(|_| before == after) {
            return self.put_gap(old.gap(same));
        }
        let gap = |at| Gap::of(self.as_written(old.gap(at)));
        let trail = before.map(|at| gap(at).trail).unwrap_or_default();
        let lead = after.map_or_else(|| usual.replace(',', ""), |at| gap(at).lead);
        let runs_on = !trail.is_empty() && !lead.starts_with(['\r', '\n']);
        let (comma, newline) = (if has_comma { "," } else { "" }, self.layout.newline);
        self.put_gap(&[comma, &trail, if runs_on { newline } else { "" }, &lead].concat())
    }

    fn write_anew(&mut self, new: &Container<'_>, is_tall: bool, depth: usize) -> Result<()> {
        let Layout { newline, indent, space } = self.layout;
        let outer = if is_tall { format!("{newline}{}", self.margin) } else { String::new() };
        let inner = if is_tall { format!("{outer}{indent}") } else { String::new() };
        let between = format!(",{}", if is_tall { &inner } else { space });
        for (place, item) in new.items.iter().enumerate() {
            self.put_gap(if place == 0 { &inner } else { &between })?;
            if !item.key.is_empty() {
                [item.key, ":", space].into_iter().try_for_each(|piece| self.put(piece))?;
            }
            self.write(None, item.value, is_tall, depth + 1)?;
        }
        self.put_gap(if new.items.is_empty() { "" } else { &outer })
    }

    fn put_gap(&mut self, gap: &str) -> Result<()> {
        if let Some((_, line)) = gap.rsplit_once('\n') {
            line[..line.len() - line.trim_ascii_start().len()].clone_into(&mut self.margin);
        }
        self.put(gap)
    }

    fn put(&mut self, piece: &str) -> Result<()> {
        if self.out.len() + piece.len() > self.limit {
            fail!(
                TooLarge,
                "In that file's layout the value is over {}. Write less.",
                size(self.limit)
            );
        }
        self.out.push_str(self.as_written(piece));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn merged(old: &str, new: &str) -> String {
        let bare = crate::workspace::read::without_comments("f", old).unwrap();
        merge([old, &bare], new, Deadline::of_a_call(), 1 << 20).unwrap()
    }

    #[test]
    fn only_what_changed_is_written_anew() {
        for [old, new, expected] in [
            [
                r#"{"b":1.0,"2":"\u00e9","1":1e3}"#,
                r#"{"1": 1000, "2": "é", "b": 1, "c": [1, 2]}"#,
                r#"{"b":1.0,"2":"\u00e9","1":1e3,"c":[1,2]}"#,
            ],
            [
                "{\n\t\"a\": [1, 2.50]\n}\n",
                r#"{"a":[0,1,2.5],"b":{"c":[]}}"#,
                "{\n\t\"a\": [0, 1, 2.50],\n\t\"b\": {\n\t\t\"c\": []\n\t}\n}\n",
            ],
            [r#"{ "b": 1.0, "a": 2 }"#, r#"{"a":2,"b":1}"#, r#"{ "a": 2, "b": 1.0 }"#],
            [
                r#"[{"id": 1, "n": 1.10}, {"id": 2, "n": 2.20}]"#,
                r#"[{"id":2,"n":2.2,"m":0}]"#,
                r#"[{"id": 2, "n": 2.20, "m": 0}]"#,
            ],
            [
                "[9007199254740992, -0, 1e999]",
                "[9007199254740993,0,null]",
                "[9007199254740993, -0, 1e999]",
            ],
            [
                "// é\n{\n  \"a\": 1, // one\n  /* two */\n  \"b\": [2,],\n} // end\n",
                r#"{"a":0,"b":[2],"c":3}"#,
                "// é\n{\n  \"a\": 0, // one\n  /* two */\n  \"b\": [2,],\n  \"c\": 3,\n} // end\n",
            ],
            [
                "[\n  1, // one\n  // above two\n  2, // two\n  3 // three\n]",
                "[1,3,4]",
                "[\n  1, // one\n  3, // three\n  4\n]",
            ],
            ["{\n  \"a\": 1, // a\n  \"b\": 2 // b\n}", r#"{"a":1}"#, "{\n  \"a\": 1 // a\n}"],
            ["{\n  // none\n}", r#"{"a":1}"#, "{\n  // none\n  \"a\": 1\n}"],
            ["{}\r\n", r#"{"a":[1]}"#, "{\r\n  \"a\": [\r\n    1\r\n  ]\r\n}\r\n"],
            [r#"{"a": 1, "a": 2.0, "b": [ 1 ]}"#, r#"{"a":2,"b":[]}"#, r#"{"a": 2.0, "b": []}"#],
        ] {
            assert_eq!(merged(old, new), expected);
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            (0..3).prop_map(Value::from),
            "[a\",:]{0,2}".prop_map(Value::from)
        ];
        scalar.prop_recursive(3, 20, 4, |inner| {
            let members = prop::collection::vec(("[ab12]", inner.clone()), 0..4);
            prop_oneof![
                prop::collection::vec(inner, 0..4).prop_map(Value::from),
                members.prop_map(Value::from_iter)
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_result_has_the_new_value_and_an_unchanged_one_has_the_old_text(old in values(), new in values(), is_tall: bool) {
            let text = if is_tall { format!("{old:#}\n") } else { old.to_string() };
            let read_back: Value = serde_json::from_str(&merged(&text, &format!("{new:#}"))).unwrap();
            prop_assert_eq!(&read_back, &new);
            prop_assert_eq!(&merged(&text, &format!("{old:#}")), &text);
            prop_assert_eq!(&merged(&text, &old.to_string()), &text);

            let commented = text.replace('\n', " // a, b\n /* c,\n */ ").replace('[', "[/* d */");
            let written = merged(&commented, &read_back.to_string());
            let bare = crate::workspace::read::without_comments("f", &written).unwrap();
            prop_assert_eq!(serde_json::from_str::<Value>(&bare).unwrap(), read_back);
        }
    }
}
