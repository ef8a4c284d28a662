//! `cidrhost` and `cidrsubnet`, which number a site's addresses as Terraform's functions do.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use minijinja::{Environment, Error, Value};

use super::engine::refusal;
use super::filters::text_of;

pub fn register(environment: &mut Environment) {
    environment.add_filter("cidrhost", host);
    environment.add_function("cidrhost", host);
    environment.add_filter("cidrsubnet", subnet);
    environment.add_function("cidrsubnet", subnet);
}

/// A negative number counts from the end.
fn host(prefix: &Value, number: &Value) -> Result<String, Error> {
    let (network, number) = (network_of(prefix, "cidrhost")?, whole_number(number, "cidrhost")?);
    let last = largest_of(network.max_prefix_len() - network.prefix_len());
    let offset = match u128::try_from(number) {
        Ok(offset) => Some(offset).filter(|&offset| offset <= last),
        Err(_) => last.checked_sub(number.unsigned_abs() - 1),
    };
    let offset = offset
        .ok_or_else(|| refusal(format!("{network} has no host {number}; its hosts are 0 to {last}")))?;
    Ok(address_in(network, offset).to_string())
}

/// The subnet whose prefix is `added` bits longer, and has `number` in those bits.
fn subnet(prefix: &Value, added: &Value, number: &Value) -> Result<String, Error> {
    let network = network_of(prefix, "cidrsubnet")?;
    let (added, number) = (whole_number(added, "cidrsubnet")?, whole_number(number, "cidrsubnet")?);
    let free = network.max_prefix_len() - network.prefix_len();
    let Some(added) = u8::try_from(added).ok().filter(|&added| added <= free) else {
        return Err(refusal(format!("{network} cannot be extended by {added} bits; it has {free} left")));
    };
    let last = largest_of(added);
    let Some(number) = u128::try_from(number).ok().filter(|&number| number <= last) else {
        return Err(refusal(format!(
            "{network} has no subnet {number}; with {added} more bits, its subnets are 0 to {last}"
        )));
    };
    let address = address_in(network, number.unbounded_shl((free - added).into()));
    Ok(format!("{address}/{}", network.prefix_len() + added))
}

/// Without the bits of a host.
fn network_of(prefix: &Value, function: &str) -> Result<IpNet, Error> {
    let text = text_of(prefix, function)?;
    match text.trim().parse::<IpNet>() {
        Ok(network) => Ok(network.trunc()),
        Err(_) => Err(refusal(format!("{function} takes a network such as 10.0.0.0/16, not {text:?}"))),
    }
}

/// Text will do, since that is what a site's metadata is.
fn whole_number(value: &Value, function: &str) -> Result<i128, Error> {
    let text = text_of(value, function)?;
    text.trim().parse().map_err(|_| refusal(format!("{function} takes a whole number, not {text:?}")))
}

fn largest_of(bits: u8) -> u128 {
    !u128::MAX.unbounded_shl(bits.into())
}

/// `offset` must fit into the network.
fn address_in(network: IpNet, offset: u128) -> IpAddr {
    match network.network() {
        IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() | offset as u32).into(),
        IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() | offset).into(),
    }
}
