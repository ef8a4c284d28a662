apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web, example.com/tier: front}
  annotations: {example.com/owner: shop}
  finalizers: [example.com/cleanup]
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 120
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata:
      labels: {app: web, tier: front}
      annotations: {example.com/scrape: "true"}
    spec:
      serviceAccountName: web
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      imagePullSecrets: [{name: registry}]
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsUser: 1000, fsGroup: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      initContainers:
      - {name: migrate, image: "shop/migrate:1", command: [migrate], args: [--all]}
      containers:
      - name: web
        image: shop/web:1
        imagePullPolicy: IfNotPresent
        ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: metrics, containerPort: 9090}
        env:
        - {name: MODE, value: live}
        - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: api.key, optional: true}}}
        - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
        envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: keys}}]
        resources:
          requests: {cpu: 100m, memory: 64Mi}
          limits: {cpu: 1, memory: 128Mi, example.com/gpu: 1}
        livenessProbe:
          httpGet: {path: /health, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: live}]}
          initialDelaySeconds: 5
          successThreshold: 1
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 5, failureThreshold: 3}
        startupProbe: {grpc: {port: 9090}, timeoutSeconds: 2}
        lifecycle: {preStop: {exec: {command: [drain]}}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts:
        - {name: settings, mountPath: /etc/web, readOnly: true, subPath: web.conf}
        - {name: cache, mountPath: /cache}
      volumes:
      - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: level, path: web.conf}]}}
      - {name: cache, emptyDir: {sizeLimit: 1Gi, medium: Memory}}
      - {name: keys, secret: {secretName: keys}}
---
apiVersion: v1
kind: Pod
metadata: {name: tools}
spec:
  hostname: tools
  serviceAccountName: tools
  subdomain: debug
  activeDeadlineSeconds: 600
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.1], searches: [example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.2, hostnames: [db.example.com]}]
  os: {name: linux}
  readinessGates: [{conditionType: example.com/ready}]
  securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}], supplementalGroups: [5], fsGroupChangePolicy: Always}
  tolerations:
  - {key: dedicated, operator: Equal, value: tools, effect: NoSchedule}
  - {key: example.com/draining, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: tools}}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a, b]}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 10, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm: {topologyKey: kubernetes.io/hostname, namespaces: [shop], labelSelector: {matchLabels: {app: tools}}}
  initContainers:
  - {name: proxy, image: "proxy:1", restartPolicy: Always, readinessProbe: {exec: {command: [ready]}}}
  containers:
  - name: tools
    image: tools:1
    terminationMessagePolicy: File
    securityContext: {privileged: true, runAsGroup: 5, seccompProfile: {type: Localhost, localhostProfile: tools.json}}
    volumeMounts: [{name: host, mountPath: /host, mountPropagation: Bidirectional}]
    volumeDevices: [{name: disk, devicePath: /dev/disk}]
  volumes:
  - {name: host, hostPath: {path: /var/log, type: Directory}}
  - {name: disk, persistentVolumeClaim: {claimName: disk}}
  - {name: share, nfs: {server: files.example.com, path: /share}}
  - {name: store, csi: {driver: secrets.example.com, volumeAttributes: {class: shop}}}
  - name: scratch
    ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  - name: identity
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600, audience: shop}
      - secret: {name: keys, items: [{key: api.key, path: key, mode: 256}]}
      - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: "agent:1", ports: [{containerPort: 9100, hostPort: 9100}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: import}
spec:
  completions: 4
  parallelism: 2
  completionMode: Indexed
  backoffLimit: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  podFailurePolicy:
    rules: [{action: FailJob, onExitCodes: {containerName: import, operator: In, values: [3, 4]}}]
  template:
    spec: {restartPolicy: Never, containers: [{name: import, image: "import:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "*/15 3-5 * jan,JUL mon"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: report, image: "report:1"}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec:
  selector: {app: old}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: old, image: "old:1"}]}}
status: {replicas: 1, conditions: [{type: Ready, status: "True", lastTransitionTime: "2030-01-31T12:00:00Z"}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
  - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 1k}}}
  - type: External
    external:
      metric: {name: "queue|depth", selector: {matchLabels: {topic: projects/shop/orders}}}
      target: {type: Value, value: "30"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}
