//! Clients for a URL that a stranger has chosen, which must not lead into the network that this program runs in.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::Url;

const NOT_PUBLIC: &str = "it must be an https:// URL on the public internet";

/// Looks a URL's host up, and refuses it unless each of its addresses is public. A client must then connect to these
/// addresses alone, since a second look could be answered with others.
pub(crate) fn public_addresses(url: &Url) -> Result<Vec<SocketAddr>, &'static str> {
    if url.scheme() != "https" {
        return Err(NOT_PUBLIC);
    }
    // A name that is unknown gets the same words as a private one, so that they tell nothing of this network.
    let addresses = url.socket_addrs(|| None).map_err(|_| NOT_PUBLIC)?;
    let are_public = !addresses.is_empty() && addresses.iter().all(|address| is_public(address.ip()));
    if are_public { Ok(addresses) } else { Err(NOT_PUBLIC) }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carriers' shared space, protocols' own, benchmarks, and multicast with all that is above it.
    let is_reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..]
    );
    !(is_reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

/// Global unicast, less the ranges that carry an IPv4 address inside them or are for examples.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x2002, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::is_public;

    #[test]
    fn only_addresses_of_the_public_internet_pass() {
        let private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 \
                       ::1 :: fdaa::3 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["100.128.0.1", "172.32.0.1", "2600::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
