image: kweave-schedule
description: Write what each cluster of a fleet applies.
tags:
- mutator
sourceURL: functions/schedule
examplePackageURLs:
- examples/fleet
license: Apache-2.0
