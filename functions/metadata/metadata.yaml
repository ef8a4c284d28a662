image: kweave-metadata
description: Gather the metadata.nephio.org resources into one index.
tags:
- mutator
sourceURL: functions/metadata
examplePackageURLs:
- examples/shop
- examples/fleet
license: Apache-2.0
