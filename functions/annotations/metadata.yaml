image: kweave-annotations
description: Set and remove annotations, in any kind and in pod templates.
tags:
- mutator
sourceURL: functions/annotations
license: Apache-2.0
