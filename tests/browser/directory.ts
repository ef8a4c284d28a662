// A fleet's directory, and the manifests that the tests' fleets are made of.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export class Directory {
  readonly root: string;

  constructor(name: string) {
    if (!process.env.KWEAVE_PAGES) throw new Error("run these tests with .ci/browser-tests");
    this.root = join(process.env.KWEAVE_PAGES, name);
  }

  get page(): string {
    return join(this.root, ".kweave/dashboard.html");
  }

  write(file: string, ...documents: string[]): void {
    mkdirSync(dirname(join(this.root, file)), { recursive: true });
    writeFileSync(join(this.root, file), documents.join("---\n"));
  }

  edit(file: string, old: string, replacement: string): void {
    const text = readFileSync(join(this.root, file), "utf8");
    if (!text.includes(old)) throw new Error(`${old} is not in ${file}`);
    this.write(file, text.replaceAll(old, replacement));
  }

  /** The standard output of a shell command that must succeed. */
  run(script: string): string {
    const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" };
    return execFileSync("sh", ["-ec", script], { cwd: this.root, env, encoding: "utf8", stdio: "pipe" });
  }

  site(id: string, metadata: Record<string, string>): void {
    this.write(
      `sites/${id}/site.yaml`,
      resource("metadata.nephio.org/v1alpha1", "Site", "metadata", metadata),
    );
  }

  /** A topology that gives the sites of the selector the deployment `NAME-TEMPLATE`. */
  place(name: string, template: string, templateId: string, expression: string): void {
    const group = "topology.nephio.org/v1alpha1";
    this.write(
      `topologies/${name}/placement.yaml`,
      resource(group, "Template", template, { templateId }),
      resource(group, "Sites", name, { select: { expression } }),
      resource(group, "Placement", name, { templates: [{ template, sites: [name] }] }),
    );
  }
}

export function resource(apiVersion: string, kind: string, name: string, spec: object): string {
  const fields = Object.entries(spec).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}\n`);
  return `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\nspec:\n${fields.join("")}`;
}

export function fleet(name: string, spec: object = {}): string {
  return resource("fn.kweave.dev/v1alpha1", "Fleet", JSON.stringify(name), { autoApprove: false, ...spec });
}

export function workload(name: string, image: string): string {
  return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: ${name}
  template:
    metadata:
      labels:
        app: ${name}
    spec:
      containers:
      - name: ${name}
        image: registry.example.com/${image}
        ports:
        - containerPort: 8080
`;
}

/** Its values may hold expressions. */
export function settings(name: string, data: Record<string, string>): string {
  const fields = Object.entries(data).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}\n`);
  const annotations = '  annotations:\n    fn.kweave.dev/expand: "true"\n';
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${annotations}data:\n${fields.join("")}`;
}
