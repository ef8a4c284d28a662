// Makes the fleets that the tests look at with the real `kweave`, and writes their pages.

import { cpSync, existsSync, rmSync } from "node:fs";
import { Directory, fleet, resource, settings, workload } from "./directory.ts";

export const MARKUP = '</script><!--<img id="injected" src=x onerror="alert(1)">{{script}}';
export const AWKWARD_SITES = ["-dash", "it's $(touch pwned) <b id=injected>", "__proto__", "ü & #?%"];
export const SECRETS = ["first-password", "second-password"];

const REGIONS = ["apac", "eu-north", "eu-west", "us-east", "us-west"];
const INFRA = "infra.nephio.org/v1alpha1";
const INVALID = workload("signage", "signage:1").replace("replicas", "replica");

/** 200 shops, with two rollouts under way and every state present. */
function shops(directory: Directory): void {
  directory.write("fleet.yaml", fleet("shops", { infra: "Enforce", validate: true }));
  for (let number = 1; number <= 200; number++) {
    const region = REGIONS[Math.floor((number - 1) / 40)] ?? "";
    const id = `${region}/shop-${number}`;
    const wave = number % 20 === 5 ? "0" : region.startsWith("eu") ? "1" : "2";
    const size = number % 8 === 0 ? "large" : "small";
    directory.site(id, {
      region,
      wave,
      size,
      role: number === 77 ? "shpo" : "shop",
      ...(number !== 128 && { vlan: `${100 + number}` }),
    });
    directory.write(
      `sites/${id}/infra.yaml`,
      resource(INFRA, "Compute", "nodes", { cpu: number === 16 || number === 184 ? 2 : 8, memory: "32Gi" }),
    );
  }
  const templates = {
    "web/v1": "web:1.4.2",
    "web/v2": "web:2.0.0",
    "till/v7": "till:7.1",
    "till/v8": "till:8.0",
    "agent/v3": "agent:3.2",
    "db/v1": "postgres:16.4",
  };
  for (const [id, image] of Object.entries(templates)) {
    directory.write(`templates/${id}/workload.yaml`, workload(id.split("/")[0] ?? "", image));
  }
  directory.write("templates/db/v1/needs.yaml", resource(INFRA, "Compute", "nodes", { cpu: 4 }));
  directory.write("templates/kiosk/v1/kiosk.yaml", settings("kiosk", { mode: "demo" }));
  directory.place("store", "web", "web:v1", "Site.role=shop");
  directory.place("checkout", "till", "till:v7", "Site.role=shop");
  directory.place("metrics", "agent", "agent:v3", "Site.region");
  directory.place("stock", "db", "db:v1", "Site.size=large");
  directory.place("trial", "kiosk", "kiosk:v1", "Site.wave=0, Site.region in (apac, us-west)");
  directory.write("deployments/_unsited/notes/notes.yaml", settings("notes", { owner: "platform" }));
  directory.run(`kweave render; kweave approve '*'; kweave render
    kweave site freeze eu-west/shop-90 eu-west/shop-91 --reason 'Stocktaking until Monday'
    kweave rollout store/web --to web:v2 --select Site.wave=0
    kweave rollout store/web --to web:v2 --select Site.wave=1
    kweave rollout checkout/till --to till:v8 --select Site.wave=0`);

  directory.edit("deployments/eu-west/shop-101/store-web/workload.yaml", "replicas: 2", "replicas: 6");
  directory.edit("topologies/trial/placement.yaml", "(apac, us-west)", "(apac)");
  directory.write(
    "templates/db/v1/network.yaml",
    settings("db-network", { vlan: "{{ site.metadata['Site.vlan'] }}" }),
  );
  directory.write("deployments/us-east/shop-140/signage/app.yaml", INVALID);
  directory.run(`kweave render --keep-going || true
    kweave approve 'eu-north/*/store-web' '*/checkout-till' '*/shop-16/*' '*/shop-184/*'
    kweave approve '*/store-web' --select Site.wave=0
    kweave render --keep-going || true
    git init -q; git add -A; git -c user.name=Ada -c user.email=ada@example.com commit -qm 'Start the second wave'
    kweave dashboard`);
}

/** Markup and shell syntax wherever a person can write, and a Secret that changes. */
function awkward(directory: Directory): void {
  directory.write("fleet.yaml", fleet(MARKUP, { validate: true }));
  for (const id of AWKWARD_SITES) directory.site(id, { role: "shop", note: MARKUP, "<i id=injected>": id });
  directory.site("frozen", { role: "shop" });
  directory.write(
    "templates/<u id=injected>/v1/app.yaml",
    settings("app", { text: "plain", site: "{{ site.id }}" }),
  );
  directory.write(
    "templates/<u id=injected>/v1/secret.yaml",
    `apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: ${SECRETS[0]}\n`,
  );
  directory.place("shop", "app", "<u id=injected>:v1", "Site.role=shop");
  directory.run(
    `kweave render; kweave approve '*'; kweave render; kweave site freeze frozen --reason '${MARKUP}'`,
  );
  directory.edit("templates/<u id=injected>/v1/app.yaml", '"plain"', `'${MARKUP.replace("{{script}}", "")}'`);
  directory.edit("templates/<u id=injected>/v1/secret.yaml", "first", "second");
  directory.write("deployments/__proto__/stuck/<s id=injected>.yaml", INVALID);
  directory.run("kweave render; kweave dashboard");
}

/** More sites, groups and names of deployments than a page shows. */
function wide(directory: Directory): void {
  directory.write("fleet.yaml", fleet("wide", { autoApprove: true, validate: true }));
  for (let number = 1; number <= 500; number++) {
    directory.site(`site-${number}`, { half: `${number % 2}`, rack: `${number % 30}` });
  }
  for (let number = 1; number <= 30; number++) {
    directory.write(`deployments/site-1/app-${number}/app.yaml`, settings(`app-${number}`, { size: "1" }));
  }
  directory.write("deployments/site-499/stuck/app.yaml", INVALID);
  directory.run("kweave render; kweave dashboard");
}

/** A rollout from one template to another of the same version, and an override that hides a change. */
function moving(directory: Directory): void {
  directory.write("fleet.yaml", fleet("moving"));
  directory.site("one", { wave: "1" });
  directory.site("two", { wave: "2", family: "5G" });
  directory.site("ten", { wave: "10", family: "5G Core" });
  directory.write("templates/shop/v1/app.yaml", workload("app", "shop:1"));
  directory.write("templates/store/v1/app.yaml", workload("app", "store:1"));
  directory.write(
    "templates/store/v1/about.yaml",
    resource("metadata.nephio.org/v1alpha1", "Template", "about", { team: "web" }),
  );
  directory.place("main", "app", "shop:v1", "Site.wave");
  const patch = resource("apps/v1", "Deployment", "app\n  annotations: {nephio.org/merge: Override}", {
    replicas: 7,
  });
  directory.write("overrides/two/main-app/more.yaml", patch);
  directory.run(`kweave render; kweave approve '*'; kweave render
    kweave rollout main/app --to store:v1 --select 'wave in (1, 10)'
    kweave render; kweave approve one/main-app; kweave render`);
  directory.edit("templates/shop/v1/app.yaml", "replicas: 2", "replicas: 3");
  directory.run("kweave dashboard");
}

/** One deployment has failed. Since that render, a site has changed and a template that waits was broken. */
function broken(directory: Directory): void {
  directory.write("fleet.yaml", fleet("broken", { validate: true }));
  directory.site("early", { role: "shop", vlan: "7" });
  directory.write("templates/app/v1/app.yaml", workload("app", "app:1"));
  directory.write(
    "templates/vlan/v1/vlan.yaml",
    settings("vlan", { id: "{{ site.metadata['Site.vlan'] }}" }),
  );
  directory.place("main", "app", "app:v1", "Site.role=shop");
  directory.place("net", "vlan", "vlan:v1", "Site.role=shop");
  directory.run("kweave render; kweave approve '*'; kweave render");
  directory.site("late", { role: "shop", vlan: "8" });
  directory.site("bare", { role: "shop" });
  directory.edit("templates/app/v1/app.yaml", "app:1", "app:2");
  directory.run("kweave render --keep-going || true");
  directory.site("late", { role: "shop", vlan: "4094" });
  directory.edit("templates/app/v1/app.yaml", "replicas", "replica");
  directory.run("kweave dashboard");
}

/** With a shipped branch: one change has shipped, one is ready to, and one waits. */
function shipped(directory: Directory): void {
  directory.write("fleet.yaml", fleet("shipped"));
  for (const id of ["oslo", "paris", "rome"]) directory.site(id, { role: "shop" });
  directory.write("templates/app/v1/app.yaml", workload("app", "app:1"));
  directory.place("main", "app", "app:v1", "Site.role=shop");
  const commit = "git add -A; git commit -qm Change";
  directory.run(`git init -qb main; git config user.name Ada; git config user.email ada@example.com
    kweave render; kweave approve '*'; kweave render; ${commit}; kweave ship --init; ${commit}; kweave ship`);
  directory.edit("templates/app/v1/app.yaml", "app:1", "app:2");
  directory.run(`kweave approve oslo/main-app --reason 'Canary'; ${commit}; kweave ship
    kweave approve paris/main-app; ${commit}; kweave dashboard`);
}

function unmatched(directory: Directory): void {
  directory.write("fleet.yaml", fleet("unmatched"));
  for (const id of ["oslo", "rome"]) directory.site(id, { tier: "core" });
  directory.write("templates/app/v1/app.yaml", workload("app", "app:1"));
  directory.place("main", "app", "app:v1", "Site.tier=edge, Site.zone=a");
  directory.run("kweave render; kweave dashboard");
}

function example(directory: Directory): void {
  cpSync("../../examples/fleet", directory.root, { recursive: true });
  directory.run("kweave render --allow-exec; kweave dashboard --allow-exec");
}

function well(directory: Directory): void {
  directory.write(".keep");
  directory.run("kweave init; kweave render; kweave approve '*'; kweave render; kweave dashboard");
}

/** Both sites were asked for their health and have no context. The output of one has changed since. */
function asked(directory: Directory): void {
  directory.write("fleet.yaml", fleet("asked"));
  for (const id of ["oslo", "rome"]) directory.site(id, { role: "shop" });
  directory.write("templates/app/v1/app.yaml", workload("app", "app:1"));
  directory.place("main", "app", "app:v1", "Site.role=shop");
  directory.write("kubeconfig", "{apiVersion: v1, kind: Config}\n");
  directory.run(
    "kweave render; kweave approve '*'; kweave render; KUBECONFIG=kubeconfig kweave live || true",
  );
  directory.edit("templates/app/v1/app.yaml", "app:1", "app:2");
  directory.run("kweave render; kweave approve rome/main-app; kweave render; kweave dashboard");
}

function unrendered(directory: Directory): void {
  directory.write(".keep");
  directory.run("kweave init; kweave dashboard");
}

function empty(directory: Directory): void {
  directory.write("fleet.yaml", fleet("empty"));
  directory.run("kweave dashboard");
}

const FLEETS = {
  shops,
  awkward,
  wide,
  moving,
  broken,
  shipped,
  unmatched,
  example,
  well,
  asked,
  unrendered,
  empty,
};
export type FleetName = keyof typeof FLEETS;

/** With `KWEAVE_PAGES` set to a directory that stays, a page that is there already is kept. */
export default function makeFleets(): void {
  for (const [name, make] of Object.entries(FLEETS)) {
    const directory = new Directory(name);
    if (existsSync(directory.page)) continue;
    rmSync(directory.root, { recursive: true, force: true });
    make(directory);
  }
}
