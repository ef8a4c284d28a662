image: kweave-images
description: Rewrite image references, and move them between registries.
tags:
- mutator
sourceURL: functions/images
examplePackageURLs:
- examples/shop
- examples/kustomize
- examples/helm
license: Apache-2.0
