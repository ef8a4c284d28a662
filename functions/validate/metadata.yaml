image: kweave-validate
description: Find what the Kubernetes API server would refuse, with no cluster.
tags:
- validator
sourceURL: functions/validate
license: Apache-2.0
