//! Holds a value to a schema, of drafts 6 to 2020-12, in a bounded number of steps.
//!
//! `format` is a note and is not checked, as the standard has it.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::fault::{Fault, Problem, Step};
use super::pattern::Patterns;
use super::{referred, tidy_numbers};

const FUEL: usize = 200_000;
const FUEL_PER_BYTE: usize = 8;
/// Of schemas within schemas, which bounds the stack. A level of a recursive union takes four.
const MAX_DEPTH: usize = 160;

/// If the value fits, the members of it that some keyword spoke for.
type Verdict<'a> = Result<Vec<&'a str>, Fault<'a>>;

pub struct Validation<'a> {
    root: &'a Value,
    patterns: &'a Patterns,
    fuel: usize,
    depth: usize,
}

impl<'a> Validation<'a> {
    pub fn new(root: &'a Value, patterns: &'a Patterns, input_bytes: usize) -> Self {
        Self { root, patterns, fuel: FUEL + FUEL_PER_BYTE * input_bytes, depth: 0 }
    }

    /// If so, the verdict means nothing.
    pub fn is_exhausted(&self) -> bool {
        self.fuel == 0
    }

    fn spend(&mut self, steps: usize) -> Result<(), Fault<'a>> {
        self.fuel = if self.depth > MAX_DEPTH { 0 } else { self.fuel.saturating_sub(steps) };
        require(!self.is_exhausted(), Problem::Other("it cannot be checked"))
    }

    pub fn of(&mut self, schema: &'a Value, value: &'a Value) -> Verdict<'a> {
        self.spend(1)?;
        require(schema != false, Problem::Unexpected)?;
        self.depth += 1;
        let verdict = self.keywords(schema, value);
        self.depth -= 1;
        verdict
    }

    fn keywords(&mut self, schema: &'a Value, value: &'a Value) -> Verdict<'a> {
        self.kind(schema, value)?;
        let mut known = match value {
            Value::Object(members) => self.object(schema, value, members)?,
            Value::Array(items) => self.array(schema, items).map(|()| Vec::new())?,
            Value::String(text) => self.string(schema, text).map(|()| Vec::new())?,
            _ => value
                .as_f64()
                .map_or(Ok(()), |number| number_fits(schema, number))
                .map(|()| Vec::new())?,
        };
        known.extend(self.combinations(schema, value)?);
        if let Some((rest, members)) = schema.get("unevaluatedProperties").zip(value.as_object()) {
            let seen: HashSet<_> = known.iter().copied().collect();
            for (name, member) in members.iter().filter(|(name, _)| !seen.contains(name.as_str())) {
                self.of(rest, member).map_err(|fault| fault.at(Step::Member(name)))?;
                known.push(name);
            }
        }
        Ok(known)
    }

    /// The keywords that look no further than the value itself.
    fn kind(&mut self, schema: &'a Value, value: &Value) -> Result<(), Fault<'a>> {
        let constant = schema.get("const").map(std::slice::from_ref);
        for choices in constant.into_iter().chain(schema["enum"].as_array().map(Vec::as_slice)) {
            self.spend(choices.len() / 16)?;
            if !choices.iter().any(|choice| is_same(choice, value)) {
                return Err(Problem::Wanted {
                    types: Vec::new(),
                    values: choices.iter().collect(),
                }
                .into());
            }
        }
        match schema.get("type").map(listed) {
            Some(types) if !types.iter().any(|name| has_type(value, name)) => {
                Err(Problem::Wanted { types: types.iter().collect(), values: Vec::new() }.into())
            }
            _ => Ok(()),
        }
    }

    fn matches(&mut self, pattern: &str, text: &str) -> Result<bool, Fault<'a>> {
        let Some(regex) = self.patterns.get(pattern) else { return Ok(false) };
        // At worst, each byte is tried in each of the pattern's states.
        self.spend(1 + text.len().saturating_mul(1 + regex.memory_usage() / 16_384))?;
        Ok(regex.is_match(text))
    }

    fn string(&mut self, schema: &'a Value, text: &str) -> Result<(), Fault<'a>> {
        self.spend(text.len() / 64)?;
        count_fits(schema, ["minLength", "maxLength"], text.chars().count())?;
        let Some(pattern) = schema["pattern"].as_str() else { return Ok(()) };
        require(self.matches(pattern, text)?, Problem::Breaks("pattern", &schema["pattern"]))
    }

    fn array(&mut self, schema: &'a Value, items: &'a [Value]) -> Result<(), Fault<'a>> {
        count_fits(schema, ["minItems", "maxItems"], items.len())?;
        let (first, rest) = match &schema["items"] {
            Value::Array(first) => (&first[..], &schema["additionalItems"]),
            rest => (listed(&schema["prefixItems"]), rest),
        };
        for (index, item) in items.iter().enumerate() {
            self.of(first.get(index).unwrap_or(rest), item)
                .map_err(|fault| fault.at(Step::Item(index)))?;
        }
        if let Some(wanted) = schema.get("contains") {
            let count = items.iter().filter(|item| self.of(wanted, item).is_ok()).count();
            require(count > 0 || schema["minContains"] == 0, Problem::Breaks("contains", wanted))?;
            count_fits(schema, ["minContains", "maxContains"], count)?;
        }
        let mut seen = HashSet::new();
        for mut item in items.iter().take_while(|_| schema["uniqueItems"] == true).cloned() {
            item.sort_all_objects();
            let text = item.to_string();
            self.spend(1 + text.len() / 8)?;
            require(seen.insert(text), Problem::Other("its items must all differ"))?;
        }
        Ok(())
    }

    fn object(
        &mut self,
        schema: &'a Value,
        whole: &'a Value,
        members: &'a Map<String, Value>,
    ) -> Verdict<'a> {
        let entries = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        self.spend(members.len() + listed(&schema["required"]).len())?;
        // Tags first, so that the wrong choices of a union are left before they lead anywhere.
        for (name, member) in members {
            self.kind(&schema["properties"][name], member)
                .map_err(|fault| fault.at(Step::Member(name)))?;
        }
        let has_all = |names: &'a Value| {
            let mut names = listed(names).iter().filter_map(Value::as_str);
            let missing = names.find(|name| !members.contains_key(*name));
            missing.map_or(Ok(()), |name| Err(Fault::from(Problem::Missing(name))))
        };
        has_all(&schema["required"])?;
        count_fits(schema, ["minProperties", "maxProperties"], members.len())?;

        let mut known = Vec::new();
        for (name, member) in members {
            let mut schemas = Vec::from_iter(schema["properties"].get(name));
            for (pattern, matching) in entries("patternProperties") {
                schemas.extend(self.matches(pattern, name)?.then_some(matching));
            }
            schemas.extend(schema.get("additionalProperties").filter(|_| schemas.is_empty()));
            for each in schemas {
                self.of(each, member).map_err(|fault| fault.at(Step::Member(name)))?;
                known.push(name.as_str());
            }
            if let Some(names) = schema.get("propertyNames") {
                let (name_value, mut inner) = (Value::from(name.as_str()), Validation { ..*self });
                let fits = inner.of(names, &name_value).is_ok();
                self.fuel = inner.fuel;
                require(fits, Problem::Breaks("propertyNames", names))
                    .map_err(|fault| fault.at(Step::Member(name)))?;
            }
        }
        for (name, needs) in
            ["dependencies", "dependentRequired", "dependentSchemas"].into_iter().flat_map(entries)
        {
            self.spend(listed(needs).len())?;
            match (members.contains_key(name), needs.is_array()) {
                (true, true) => has_all(needs)?,
                (true, false) => known.extend(self.of(needs, whole)?),
                (false, _) => {}
            }
        }
        Ok(known)
    }

    fn combinations(&mut self, schema: &'a Value, value: &'a Value) -> Verdict<'a> {
        let mut known = Vec::new();
        let target = schema["$ref"].as_str().and_then(|reference| referred(self.root, reference));
        for each in target.into_iter().chain(listed(&schema["allOf"])) {
            known.extend(self.of(each, value)?);
        }
        for (keyword, most) in [("anyOf", usize::MAX), ("oneOf", 1)] {
            let Some(choices) = schema[keyword].as_array() else { continue };
            let (mut fitting, mut faults) = (0, Vec::new());
            for choice in choices {
                match self.of(choice, value) {
                    Ok(names) => {
                        fitting += 1;
                        known.extend(names);
                    }
                    Err(fault) => faults.push(fault),
                }
            }
            if fitting == 0 {
                return Err(Fault::likeliest(faults));
            }
            require(fitting <= most, Problem::Other("it fits more than one choice of `oneOf`"))?;
        }
        if let Some(refused) = schema.get("not") {
            require(self.of(refused, value).is_err(), Problem::Breaks("not", refused))?;
        }
        if let Some(condition) = schema.get("if") {
            let held = self.of(condition, value).map(|names| known.extend(names));
            let branch = held.map_or("else", |()| "then");
            known.extend(self.of(&schema[branch], value)?);
        }
        Ok(known)
    }
}

fn require(holds: bool, otherwise: Problem<'_>) -> Result<(), Fault<'_>> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// A keyword's list; of one, if it is no list.
fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn is_same(constant: &Value, value: &Value) -> bool {
    constant == value
        || (!constant.is_string() && {
            let mut tidy = constant.clone();
            tidy_numbers(&mut tidy);
            tidy == *value
        })
}

fn has_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number"
                || (name == "integer"
                    && number.as_f64().is_some_and(|number| number.fract() == 0.0))
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

type Test = fn(f64, f64) -> bool;

fn bounds_hold<'a>(
    schema: &'a Value,
    bounds: &[(&'static str, Test)],
    measure: f64,
) -> Result<(), Fault<'a>> {
    bounds.iter().try_for_each(|&(keyword, holds)| {
        require(
            schema[keyword].as_f64().is_none_or(|bound| holds(measure, bound)),
            Problem::Breaks(keyword, &schema[keyword]),
        )
    })
}

fn count_fits<'a>(
    schema: &'a Value,
    [least, most]: [&'static str; 2],
    count: usize,
) -> Result<(), Fault<'a>> {
    bounds_hold(
        schema,
        &[(least, |count, bound| count >= bound), (most, |count, bound| count <= bound)],
        count as f64,
    )
}

fn number_fits(schema: &Value, number: f64) -> Result<(), Fault<'_>> {
    const BOUNDS: [(&str, Test); 5] = [
        ("minimum", |number, bound| number >= bound),
        ("maximum", |number, bound| number <= bound),
        ("exclusiveMinimum", |number, bound| number > bound),
        ("exclusiveMaximum", |number, bound| number < bound),
        // In binary, 0.3 is not quite three tenths.
        ("multipleOf", |number, step| {
            let times = number / step;
            (times - times.round()).abs() <= (times.abs() * 4.0 * f64::EPSILON).max(1e-9)
        }),
    ];
    bounds_hold(schema, &BOUNDS, number)
}
