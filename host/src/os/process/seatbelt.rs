//! The native sandbox on macOS, as options for `sandbox-exec`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use crate::os::{self, Confinement, Cover};

const BASE: &str = include_str!("base.sb");

/// Addresses, and the services that look up names and check certificates.
const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))
"#;

/// In each, `PATH` stands for one parameter.
const HIDE: &str = "(deny file-read* file-write* (subpath PATH))
(deny network-outbound (remote unix-socket (subpath PATH)))";
const READ: &str = "(allow file-read* (subpath PATH))
(allow network-outbound (remote unix-socket (subpath PATH)))";
const WRITE: &str = "(allow file-write* (subpath PATH))
(allow network-bind network-inbound (local unix-socket (subpath PATH)))";
const KEEP_AS_IT_IS: &str = "(deny file-write* (subpath PATH))";
const KEEP_ITS_NAME: &str = "(deny file-write-unlink (literal PATH))";

/// Paths are parameters, so that no name can change what the profile says.
pub fn options(confinement: &Confinement) -> Vec<String> {
    let Confinement { hidden, readable, writable, covers, has_network, .. } = confinement;
    let of_a_cover = |Cover { source, target, is_read_only }: &Cover| match is_read_only {
        _ if source != target => HIDE,
        true => KEEP_AS_IT_IS,
        false => KEEP_ITS_NAME,
    };
    // A rule is on a path, so it would not follow a folder that is moved.
    let above = covers.iter().flat_map(|cover| Path::new(&cover.target).ancestors().skip(1));
    let above: BTreeSet<_> = above.map(os::name_to_text).collect();
    let rules = (hidden.iter().map(|path| (HIDE, path)))
        .chain(readable.iter().chain(writable).map(|path| (READ, path)))
        .chain(writable.iter().map(|path| (WRITE, path)))
        .chain(covers.iter().map(|cover| (of_a_cover(cover), &cover.target)))
        .chain(above.iter().map(|path| (KEEP_ITS_NAME, path)));

    let mut profile = format!("{BASE}{}", if *has_network { NETWORK } else { "" });
    let mut options = Vec::new();
    for (number, (rule, path)) in rules.enumerate() {
        // Seatbelt compares real paths, and /tmp and /var are links.
        let real = os::as_stored(os::name_from_text(path).into_owned().into());
        let _ = writeln!(profile, "{}", rule.replace("PATH", &format!(r#"(param "P{number}")"#)));
        options.push(format!("-DP{number}={}", os::name_to_text(real)));
    }
    options.extend(["-p".to_owned(), profile]);
    options
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Level;

    const ODD: &str = r#"/w") (allow default) (";"#;

    fn confinement(has_network: bool) -> Confinement {
        let cover = |source: &str, target: &str, is_read_only| Cover {
            source: source.into(),
            target: target.into(),
            is_read_only,
        };
        Confinement {
            hidden: vec!["/state".into()],
            readable: vec!["/state/run".into()],
            writable: vec![ODD.into()],
            has_network,
            level: Level { has_sockets: true, shields_processes: true },
            pipes: None,
            covers: vec![
                cover("/a", "/a", false),
                cover("/b", "/b", true),
                cover("/x", "/deep/down/c", true),
            ],
        }
    }

    #[test]
    fn no_path_is_written_into_the_profile() {
        let mut options = options(&confinement(true));
        let profile = options.pop().unwrap();
        assert!(options.contains(&format!("-DP2={ODD}")), "{options:?}");
        assert!(!profile.contains("allow default") && !profile.contains("/state"), "{profile}");
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }

    #[test]
    fn no_folder_above_a_denied_file_can_be_moved() {
        let mut options = options(&confinement(true));
        let profile = options.pop().unwrap();
        for folder in ["=/deep", "=/deep/down"] {
            let number = options.iter().position(|it| it.ends_with(folder)).unwrap();
            assert!(profile.contains(&format!(r#"unlink (literal (param "P{number}"))"#)));
        }
    }

    #[test]
    fn what_rules_deny_comes_last_and_the_network_only_if_granted() {
        let profile = options(&confinement(false)).pop().unwrap();
        let place = |rule: &str| profile.find(rule).unwrap_or_else(|| panic!("no {rule}"));
        let in_order = [
            r#"(deny file-read* file-write* (subpath (param "P0")))"#,
            r#"(allow file-read* (subpath (param "P1")))"#,
            r#"(allow file-write* (subpath (param "P3")))"#,
            r#"(deny file-write-unlink (literal (param "P4")))"#,
            r#"(deny file-write* (subpath (param "P5")))"#,
            r#"(deny file-read* file-write* (subpath (param "P6")))"#,
        ];
        assert!(in_order.map(place).is_sorted());
        assert!(!profile.contains(" ip "));
        assert!(options(&confinement(true)).pop().unwrap().contains("(remote ip "));
    }
}
