//! Which old item each new one is.

use std::collections::HashMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::syntax::{Container, unquoted};

/// The new items' indices in the order to write them, each with the index of the old one that it is.
pub fn pair(old: &Container<'_>, new: &Container<'_>) -> Vec<(usize, Option<usize>)> {
    if new.is_object() {
        by_key(old, new)
    } else {
        by_likeness(old, new).into_iter().enumerate().collect()
    }
}

/// JavaScript moves keys that look like indices to the front. Any other change of order was meant.
fn by_key(old: &Container<'_>, new: &Container<'_>) -> Vec<(usize, Option<usize>)> {
    let places: HashMap<_, _> = old.items.iter().map(|item| unquoted(item.key)).zip(0..).collect();
    let place_of = |index: usize| places.get(&unquoted(new.items[index].key)).copied();
    let is_index = |index: usize| {
        let key = unquoted(new.items[index].key);
        key.parse::<u32>().is_ok_and(|number| number.to_string() == key)
    };
    let mut pairs: Vec<_> = (0..new.items.len()).map(|index| (index, place_of(index))).collect();
    // A new key goes ahead of the name that follows it, and a new index goes last.
    let (mut ranks, mut next) = (vec![usize::MAX; pairs.len()], usize::MAX);
    for &(index, place) in pairs.iter().rev() {
        ranks[index] = match place {
            _ if is_index(index) => place.unwrap_or(usize::MAX),
            Some(place) if place > next => return pairs,
            _ => {
                next = place.unwrap_or(next);
                next
            }
        };
    }
    pairs.sort_by_key(|&(index, _)| ranks[index]);
    pairs
}

/// Equal items first, then those that start alike, as records with one id do, and then neighbours.
fn by_likeness(old: &Container<'_>, new: &Container<'_>) -> Vec<Option<usize>> {
    let prints = |container: &Container<'_>| -> Vec<Print> {
        let values = container.items.iter().map(|item| item.value);
        values.map(|value| serde_json::from_str(value).unwrap_or_default()).collect()
    };
    let (old, new) = (prints(old), prints(new));
    let (mut pairs, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    for key in [|print: &Print| print.whole, |print: &Print| print.first] {
        let mut free: HashMap<_, Vec<_>> = HashMap::new();
        for (at, print) in old.iter().enumerate().rev().filter(|(at, _)| !is_taken[*at]) {
            free.entry(key(print)).or_default().push(at);
        }
        for (pair, print) in pairs.iter_mut().zip(&new).filter(|(pair, _)| pair.is_none()) {
            *pair = free.get_mut(&key(print)).and_then(Vec::pop).inspect(|&at| is_taken[at] = true);
        }
    }
    let mut next = 0;
    for pair in &mut pairs {
        *pair = pair.or(Some(next).filter(|&at| is_taken.get(at) == Some(&false)));
        if let Some(at) = *pair {
            (is_taken[at], next) = (true, at + 1);
        }
    }
    pairs
}

/// Hashes of a value and of its first item, which spelling and the order of keys do not change.
#[derive(Default)]
struct Print {
    whole: u64,
    first: u64,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Print {
    fn of(scalar: impl Hash) -> Self {
        let whole = hash(scalar);
        Self { whole, first: whole }
    }

    fn add(&mut self, item: u64) {
        self.first = if self.whole == 0 { item } else { self.first };
        self.whole = self.whole.wrapping_add(item);
    }
}

impl<'a> Deserialize<'a> for Print {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'a> Visitor<'a> for Print {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self, E> {
        Ok(Self::of(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self::of(i128::from(number)))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self::of(i128::from(number)))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        Ok(if number.fract() == 0.0 {
            Self::of(number as i128)
        } else {
            Self::of(number.to_bits())
        })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self::of(text))
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<Self, A::Error> {
        while let Some(item) = array.next_element::<Self>()? {
            self.add(hash((self.whole, item.whole)));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = object.next_entry::<Self, Self>()? {
            self.add(hash((key.whole, value.whole)));
        }
        Ok(self)
    }
}
