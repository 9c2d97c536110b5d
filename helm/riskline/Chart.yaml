apiVersion: v2
name: riskline
description: A GitHub App that says where to look in a pull request, or for the cause of an issue
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
