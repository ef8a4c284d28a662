"""Gives each site a subnet of a SubnetPlan's pool. A site keeps the one that it has."""
import ipaddress
import json
import sys

resource_list = json.load(sys.stdin)
items, name = resource_list["items"], resource_list["functionConfig"]["metadata"]["name"]
context = next(item for item in items if item["kind"] == "SiteContext")
plan = next(item for item in items if item["kind"] == "SubnetPlan" and item["metadata"]["name"] == name)

pool = ipaddress.ip_network(plan["spec"]["pool"])
subnets = [str(subnet) for subnet in pool.subnets(new_prefix=plan["spec"]["prefixLength"])]
sites = [site["id"] for site in context["spec"]["sites"]]
if len(sites) > len(subnets):
    sys.exit(f"{pool} has {len(subnets)} subnets for {len(sites)} sites; widen spec.pool")

earlier = plan.get("status", {}).get("subnets", {})
kept = {site: earlier[site] for site in sites if earlier.get(site) in subnets}
free = (subnet for subnet in subnets if subnet not in kept.values())
plan["status"] = {"subnets": {site: kept.get(site) or next(free) for site in sites}}

json.dump(resource_list, sys.stdout)
