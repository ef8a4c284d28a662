image: kweave-merge
description: Merge resources into others of the same name, as their annotations say.
tags:
- mutator
sourceURL: functions/merge
examplePackageURLs:
- examples/shop
- examples/kustomize
license: Apache-2.0
