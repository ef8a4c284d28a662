image: kweave-labels
description: Add labels and a run ID, without touching selectors or immutable fields.
tags:
- mutator
sourceURL: functions/labels
examplePackageURLs:
- examples/shop
- examples/kustomize
- examples/helm
license: Apache-2.0
