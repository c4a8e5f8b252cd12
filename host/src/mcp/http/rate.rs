//! A limit on requests, which allows a second's worth at once.

use std::time::Instant;

pub(super) struct Rate {
    per_second: f64,
    allowance: f64,
    pub last_request: Instant,
}

impl Rate {
    pub fn new(per_second: u32, now: Instant) -> Self {
        Self { per_second: per_second.into(), allowance: per_second.into(), last_request: now }
    }

    pub fn allows(&mut self, now: Instant) -> bool {
        let earned = now.duration_since(self.last_request).as_secs_f64() * self.per_second;
        (self.allowance, self.last_request) = ((self.allowance + earned).min(self.per_second), now);
        let is_allowed = self.allowance >= 1.0;
        self.allowance -= f64::from(is_allowed);
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_burst_is_a_seconds_worth_however_long_the_pause() {
        let start = Instant::now();
        let mut rate = Rate::new(10, start);
        let mut allowed_at = |millis| {
            (0..100).filter(|_| rate.allows(start + Duration::from_millis(millis))).count()
        };
        assert_eq!([0, 50, 350, 60_000].map(&mut allowed_at), [10, 0, 3, 10]);
    }
}
