//! Time zones, from the system's database or else the built-in one.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use turnbox_gate::{Gate, Result, clipped, fail};

/// With no name, the host's own.
fn find(name: Option<&str>) -> Option<TimeZone> {
    match name {
        Some(name) => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()),
        None => Some(TimeZone::try_system().unwrap_or(TimeZone::UTC)),
    }
}

/// A zone's name as the database spells it.
pub fn spelled(name: &str) -> Result<String> {
    let Some(zone) = find(Some(name)) else {
        fail!(
            BadRequest,
            "There is no time zone `{}`. Give an IANA name, such as Europe/Paris.",
            clipped(name, 64)
        );
    };
    Ok(zone.iana_name().unwrap_or(name).to_owned())
}

/// Keeps the turn's own zone, once it has been needed.
#[derive(Default)]
pub(super) struct Zones(Option<TimeZone>);

impl Zones {
    fn own(&mut self, gate: &Gate) -> &TimeZone {
        let name = gate.authority().grant.time_zone.as_deref();
        self.0.get_or_insert_with(|| find(name).unwrap_or(TimeZone::UTC))
    }

    pub fn offset(&mut self, gate: &Gate, name: Option<String>, time: f64) -> i32 {
        let named = name.and_then(|name| find(Some(&name)));
        named.as_ref().unwrap_or_else(|| self.own(gate)).to_offset(nearest(time)).seconds() * 1000
    }

    pub fn names(
        &mut self,
        gate: &Gate,
        name: Option<String>,
        time: f64,
    ) -> Option<(String, String)> {
        let zone = name.map_or_else(|| Some(self.own(gate).clone()), |name| find(Some(&name)))?;
        let name = zone.iana_name().filter(|name| *name != "Etc/UTC").unwrap_or("UTC");
        Some((name.to_owned(), zone.to_offset_info(nearest(time)).abbreviation().to_owned()))
    }
}

/// JavaScript's dates reach further than the database's.
fn nearest(milliseconds: f64) -> Timestamp {
    let furthest = if milliseconds < 0.0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second((milliseconds / 1000.0).floor() as i64).unwrap_or(furthest)
}
