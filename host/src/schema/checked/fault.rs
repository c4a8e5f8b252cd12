//! Why a value does not fit a schema.

use std::fmt;

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Step<'a> {
    Member(&'a str),
    Item(usize),
}

pub enum Problem<'a> {
    /// The types, or the values, that would do.
    Wanted {
        types: Vec<&'a Value>,
        values: Vec<&'a Value>,
    },
    Missing(&'a str),
    Unexpected,
    /// A keyword and its value, such as `minLength` and 1.
    Breaks(&'static str, &'a Value),
    Other(&'static str),
}

pub struct Fault<'a> {
    /// Innermost first.
    path: Vec<Step<'a>>,
    problem: Problem<'a>,
}

impl<'a> From<Problem<'a>> for Fault<'a> {
    fn from(problem: Problem<'a>) -> Self {
        Self { path: Vec::new(), problem }
    }
}

impl<'a> Fault<'a> {
    pub fn at(mut self, step: Step<'a>) -> Self {
        self.path.push(step);
        self
    }

    /// As in `rows[2].name`.
    pub fn field(&self) -> Option<String> {
        let step = |step: &Step<'_>| match step {
            Step::Member(name) => format!(".{name}"),
            Step::Item(index) => format!("[{index}]"),
        };
        let path: String = self.path.iter().rev().map(step).collect();
        (!path.is_empty()).then(|| path.strip_prefix('.').unwrap_or(&path).to_owned())
    }

    /// How near the value came. A wrong type, or a wrong tag, says that it was meant for another choice.
    fn nearness(&self) -> (bool, usize) {
        let is_anothers = matches!(&self.problem, Problem::Wanted { values, .. } if self.path.len() <= usize::from(values.len() == 1));
        (!is_anothers, self.path.len())
    }

    /// Of the faults under each choice of a union, the one that the caller needs to hear.
    pub fn likeliest(faults: Vec<Self>) -> Self {
        let nearest = faults.iter().map(Self::nearness).max();
        let mut likely = faults.into_iter().filter(|fault| Some(fault.nearness()) == nearest);
        let mut first = likely.next().unwrap_or(Problem::Other("no value is allowed here").into());
        for other in likely.filter(|other| other.path == first.path) {
            if let (
                Problem::Wanted { types, values },
                Problem::Wanted { types: more_types, values: more_values },
            ) = (&mut first.problem, other.problem)
            {
                types.extend(more_types);
                values.extend(more_values);
            }
        }
        first
    }
}

/// It never quotes the input, which may be large or secret.
impl fmt::Display for Fault<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.problem {
            Problem::Wanted { types, values } => {
                let types = types.iter().map(|name| name.as_str().unwrap_or_default().to_owned());
                let mut choices: Vec<_> =
                    types.chain(values.iter().map(ToString::to_string)).collect();
                choices.dedup();
                write!(formatter, "expected {}", choices.join(" or "))
            }
            Problem::Missing(name) => write!(formatter, "missing field `{name}`"),
            Problem::Unexpected => formatter.write_str("there is no such field or item"),
            Problem::Breaks(keyword, value) => write!(formatter, "it breaks `{keyword}: {value}`"),
            Problem::Other(problem) => formatter.write_str(problem),
        }
    }
}
