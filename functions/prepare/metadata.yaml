image: kweave-prepare
description: Place, prepare and approve a fleet's deployments.
tags:
- mutator
sourceURL: functions/prepare
examplePackageURLs:
- examples/fleet
license: Apache-2.0
