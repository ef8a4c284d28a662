image: kweave-place
description: Turn a fleet's Placements into one deployment for each template and site.
tags:
- mutator
sourceURL: functions/place
examplePackageURLs:
- examples/fleet
license: Apache-2.0
