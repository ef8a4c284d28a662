apiVersion: v2
name: web
description: A chart with no values for labels or mirrors
version: 1.0.0
