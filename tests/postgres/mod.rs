//! Hosts that share their agents through PostgreSQL. With `TEST_STORE=postgres`, every other test's sandbox has a database too.

#[cfg(target_os = "linux")]
mod chaos;
#[cfg(unix)]
mod outages;
#[cfg_attr(windows, allow(dead_code, reason = "no test starts one there"))]
pub mod server;
#[cfg(unix)]
mod setting_up;
#[cfg(unix)]
mod sharing;
#[cfg(unix)]
mod sites;
