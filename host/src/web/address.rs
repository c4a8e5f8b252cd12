//! Which addresses a fetch may reach. Everything here is a pure function.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::Ipv4Net;
use reqwest::Url;

const PRIVATE: &str = "a private address";
const RESERVED: &str = "a reserved address";
const LOOPBACK: &str = "an address of this machine";
pub(super) const LINK_LOCAL: &str = "a link-local or cloud metadata address";

/// From IANA's registry of special-purpose addresses, and Azure's own endpoint.
const VERSION_4: [(&str, &str); 4] = [
    (LOOPBACK, "0.0.0.0/8 127.0.0.0/8"),
    (PRIVATE, "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16"),
    (LINK_LOCAL, "168.63.129.16/32 169.254.0.0/16"),
    (
        RESERVED,
        "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
    ),
];

/// What an address is, if it is not on the public internet.
pub(super) fn block_reason(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => VERSION_4.into_iter().find_map(|(what, networks)| {
            let holds = |it: &str| it.parse().ok().is_none_or(|it: Ipv4Net| it.contains(&address));
            networks.split(' ').any(holds).then_some(what)
        }),
        IpAddr::V6(address) => version_6(address),
    }
}

fn version_6(address: Ipv6Addr) -> Option<&'static str> {
    let within = |high: u16, low: u16| {
        block_reason(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Some(LOOPBACK),
        // Mapped, NAT64 and 6to4 addresses each lead to the IPv4 address that they hold.
        [0, 0, 0, 0, 0, 0xFFFF, high, low]
        | [0x64, 0xFF9B, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => within(high, low),
        [0x2001, ..0x200 | 0xDB8, ..] | [0x3FFF, ..] => Some(RESERVED),
        [0x2000..=0x3FFF, ..] => None,
        [0xFC00..=0xFDFF, ..] => Some(PRIVATE),
        [0xFE80..=0xFEBF, ..] => Some(LINK_LOCAL),
        _ => Some(RESERVED),
    }
}

/// The address that a URL spells out. Its parser has put any numeric spelling in the usual form.
pub(super) fn spelled(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_refused(host: &str) -> bool {
        block_reason(spelled(&format!("http://{host}/").parse().unwrap()).unwrap()).is_some()
    }

    #[test]
    fn only_public_addresses_pass() {
        let refused = "127.0.0.1 127.1 0 0.0.0.0 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. %31%32%37.0.0.1 \
            １２７。０。０。１ public@10.0.0.1 10.255.255.255 172.16.0.0 172.31.255.255 192.168.1.1 169.254.169.254 \
            100.100.100.200 168.63.129.16 192.0.0.192 198.19.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::127.0.0.1] \
            [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::ffff:0:a00:1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:c0a8:101::] \
            [2001::1] [2001:db8::1] [fd00:ec2::254] [fe80::1] [fec0::1] [ff02::1]";
        let allowed = "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            169.255.0.0 223.255.255.255 134744072 [2606:4700::1111] [2001:4860::8888] [::ffff:8.8.8.8] [64:ff9b::808:808]";
        refused.split_whitespace().for_each(|host| assert!(is_refused(host), "{host}"));
        allowed.split_whitespace().for_each(|host| assert!(!is_refused(host), "{host}"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spelling_changes_the_verdict(first in prop_oneof![Just(10), Just(127), any::<u8>()], rest: [u8; 3]) {
            let address = Ipv4Addr::new(first, rest[0], rest[1], rest[2]);
            let (bits, is_so) = (address.to_bits(), block_reason(address.into()).is_some());
            prop_assert!(is_so || !(address.is_private() || address.is_loopback() || address.is_link_local()));
            for host in [format!("{bits}"), format!("0x{bits:X}"), format!("0{bits:o}"), format!("[::ffff:{address}]"), format!("[64:ff9b::{address}]")] {
                prop_assert_eq!(is_refused(&host), is_so, "{}", host);
            }
        }
    }
}
