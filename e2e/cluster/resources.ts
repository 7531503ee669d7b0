// The parts of Kubernetes' objects that the tests read.

export interface Probe {
  httpGet: { path: string; port: string };
}

export interface Container {
  command?: string[];
  args: string[];
  env: { name: string; value?: string; valueFrom?: { secretKeyRef?: { name: string; key: string } } }[];
  ports: { name: string; containerPort: number }[];
  resources: { requests?: Record<string, string>; limits?: Record<string, string> };
  volumeMounts?: { name: string; mountPath: string; subPath?: string }[];
  startupProbe: Probe;
  readinessProbe: Probe;
  livenessProbe: Probe;
}

export interface Volume {
  name: string;
  secret?: { secretName: string; defaultMode: number; items?: { key: string; path: string }[] };
  persistentVolumeClaim?: { claimName: string };
}

export interface PodSpec {
  containers: [Container];
  volumes?: Volume[];
}

export interface Resource {
  kind: string;
  metadata: { name: string; uid: string; annotations?: Record<string, string> };
  spec: {
    template?: { spec: PodSpec };
    jobTemplate?: { spec: { template: { spec: PodSpec } } };
    progressDeadlineSeconds?: number;
    ports?: { port: number }[];
  };
}

export const names = (items: Resource[], wanted: string) =>
  items.filter(({ kind }) => kind === wanted).map(({ metadata }) => metadata.name);

export function find(items: Resource[], wanted: string, name: string): Resource {
  const found = items.find(({ kind, metadata }) => kind === wanted && metadata.name === name);
  if (!found) throw new Error(`there is no ${wanted} ${name}, only: ${names(items, wanted)}`);
  return found;
}

/** The pod that the Deployment or CronJob of this name would start. */
export function podOf(items: Resource[], name: string): PodSpec {
  const { spec } = find(items, name.endsWith("-refresh") ? "CronJob" : "Deployment", name);
  return (spec.jobTemplate?.spec.template ?? spec.template)?.spec as PodSpec;
}

export const containerOf = (items: Resource[], name: string) => podOf(items, name).containers[0];

export const envOf = (items: Resource[], name: string) =>
  Object.fromEntries(containerOf(items, name).env.map(({ name, value, valueFrom }) => [name, valueFrom ?? value]));
