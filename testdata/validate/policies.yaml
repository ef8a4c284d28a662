apiVersion: v1
kind: Namespace
metadata: {name: live, labels: {stage: live}, annotations: {owner: shop}}
---
apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {stage: lab}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: live, labels: {limits: "yes"}}
data: {replicas: "3"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets]}
  matchConditions:
  - {name: not-for-operators, expression: "request.name != 'operator'"}
  variables:
  - {name: most, expression: int(params.data.replicas)}
  - {name: unused, expression: object.nothing}
  validations:
  - expression: object.spec.replicas <= variables.most
    messageExpression: "'%s allows %d replicas'.format([namespaceObject.metadata.annotations.owner, variables.most])"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: replicas
  validationActions: [Deny]
  paramRef: {selector: {matchLabels: {limits: "yes"}}, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector: {matchLabels: {stage: live}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: containers}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: ["*"], operations: ["*"], resources: ["*"], scope: Namespaced}
    excludeResourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments], resourceNames: [other]}
    objectSelector:
      matchExpressions: [{key: exempt, operator: DoesNotExist}]
  variables:
  - {name: pod, expression: object.spec.template.spec}
  validations:
  - {expression: "!has(variables.pod.hostNetwork)", message: no host network}
  - {expression: "variables.pod.containers.all(c, c.imagePullPolicy != 'Always')", message: pin the image}
  - expression: variables.pod.containers.all(c, quantity(c.resources.limits.cpu).isLessThan(quantity('2')))
    message: less than two cores
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: containers}
spec: {policyName: containers, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: lenient}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  validations:
  - {expression: "object.metadata.labels.team != 'other'", message: name your team}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: lenient}
spec: {policyName: lenient, validationActions: [Deny]}
