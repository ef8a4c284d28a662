//! Services and network policies.

use yaml::Node;

use crate::faults::Faults;
use crate::formats;
use crate::read::Read;

pub fn protocol(port: Node<'_>) -> &str {
    Some(port.string("protocol")).filter(|protocol| !protocol.is_empty()).unwrap_or("TCP")
}

pub fn named_ports<'a>(owner: Node<'a>, faults: &mut Faults<'a>) {
    if owner.list("ports").nth(1).is_some() {
        for port in owner.list("ports").filter(|port| port.given("name").is_none()) {
            faults.add(port, "where there are several ports, each needs a name");
        }
    }
}

pub fn service<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    named_ports(spec, faults);
    let number = |port: Node, field| port.integer(field).filter(|&number| number != 0);
    for field in ["port", "nodePort"] {
        let ports =
            spec.list("ports").filter_map(|port| Some((port, (number(port, field)?, protocol(port)))));
        faults.unique(ports, field);
    }

    let kind = spec.string("type");
    let is_headless =
        spec.string("clusterIP") == "None" || spec.list("clusterIPs").any(|ip| ip.text() == Some("None"));
    let is_internal = matches!(kind, "" | "ClusterIP");
    if spec.given("ports").is_none() && !is_headless && kind != "ExternalName" {
        faults.missing(spec, "ports");
    }
    if is_headless && matches!(kind, "NodePort" | "LoadBalancer") {
        faults.add(
            spec.child("clusterIP").unwrap_or(spec),
            format!("a Service of type {kind} cannot be headless"),
        );
    }
    for port in spec.list("ports").filter(|&port| is_internal && number(port, "nodePort").is_some()) {
        faults.add(port, "a nodePort needs type: NodePort or LoadBalancer");
    }
    if let Some(policy) =
        spec.given("externalTrafficPolicy").filter(|_| is_internal && spec.given("externalIPs").is_none())
    {
        faults.add(policy, "this needs type: NodePort or LoadBalancer, or externalIPs");
    }
    if number(spec, "healthCheckNodePort").is_some()
        && (kind != "LoadBalancer" || spec.string("externalTrafficPolicy") != "Local")
    {
        faults.add(spec, "a healthCheckNodePort needs type: LoadBalancer and externalTrafficPolicy: Local");
    }
}

pub fn port_range<'a>(port: Node<'a>, faults: &mut Faults<'a>) {
    let (Some(first), Some(last)) = (port.child("port"), port.child("endPort")) else { return };
    if first.text_if_string().is_some() {
        faults.add(last, "an endPort needs a port that is a number");
    } else if port.integer("endPort").is_some_and(|last| Some(last) < port.integer("port")) {
        faults.expected(last, "at least the port");
    }
}

pub fn ip_block<'a>(block: Node<'a>, faults: &mut Faults<'a>) {
    let network = |text: &str| {
        let (address, length) = text.split_once('/')?;
        Some((
            u64::from(formats::ipv4(address)?.to_bits()),
            length.parse::<u32>().ok().filter(|length| *length <= 32)?,
        ))
    };
    let Some((address, length)) = network(block.string("cidr")) else { return };
    for except in block.list("except") {
        let is_outside =
            |(inner, inner_length)| inner_length <= length || (inner ^ address) >> (32 - length) != 0;
        if except.text().and_then(network).is_some_and(is_outside) {
            faults.expected(except, &format!("a smaller network inside {}", block.string("cidr")));
        }
    }
}
