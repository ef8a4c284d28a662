apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [mode, size]
            x-kubernetes-validations:
            - {rule: "self.mode == 'Fast' || self.size < 50", message: a slow widget is small, fieldPath: .size}
            - {rule: self.size >= oldSelf.size, message: a widget only grows}
            properties:
              mode: {type: string, enum: [Fast, Slow], default: Slow}
              size: {type: integer, minimum: 0, maximum: 100, multipleOf: 2}
              ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1}
              code: {type: string, pattern: '^[a-z]+-\d+$', minLength: 3, maxLength: 10}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              since: {type: string, format: date-time}
              day: {type: string, format: date}
              address: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
              network: {type: string, format: cidr}
              id: {type: string, format: uuid}
              blob: {type: string, format: byte}
              note: {type: string, nullable: true, not: {enum: [UPPER]}}
              rules:
                type: object
                default: {min-count: 1, namespace: 2, pause: 5m, share: 1.5}
                x-kubernetes-validations:
                - rule: self.min__dash__count <= self.__namespace__
                  messageExpression: "self.min__dash__count > 9 ? 'far too many' : 'too many'"
                - {rule: "self.pause >= duration('1m') && self.share * 2.0 <= 4.0", message: too eager}
                - {rule: "!has(self.first) || self.first == self.second", message: the sets differ}
                - {rule: "!has(self.maybe) || self.maybe != 'other'"}
                - {rule: "oldSelf.hasValue() || self.__namespace__ < 100", optionalOldSelf: true}
                properties:
                  min-count: {type: integer, default: 1}
                  namespace: {type: integer, default: 2}
                  pause: {type: string, format: duration, default: 5m}
                  share: {type: number, default: 1}
                  first: &set {type: array, maxItems: 5, x-kubernetes-list-type: set, items: {type: integer}}
                  second: *set
                  maybe: {type: string, nullable: true}
                  limits:
                    type: object
                    maxProperties: 5
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - {rule: "type(self) == string ? self.endsWith('%') : self > 0", message: not a limit}
              enabled: {type: boolean}
              tags: {type: array, minItems: 1, maxItems: 3, x-kubernetes-list-type: set, items: {type: string}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties: {port: {type: integer, format: int32}, protocol: {type: string, default: TCP}}
              weights: {type: object, minProperties: 1, additionalProperties: {type: integer}}
              source:
                type: object
                properties: {git: {type: string}, oci: {type: string}}
                oneOf: [{required: [git]}, {required: [oci]}]
              free:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: {typed: {type: object, properties: {known: {type: integer}}}}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            required: [phase]
            properties: {phase: {type: string, enum: [Ready]}}
