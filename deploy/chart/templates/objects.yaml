{{- /* release/chart fills files/ with the output of kustomize, so that both install the same. */ -}}
{{- if ne .Release.Namespace "drover-system" }}
  {{- fail "install Drover with --namespace drover-system, which its CRDs and certificates name" }}
{{- end }}
{{- $wanted := dict "default" (not .Values.combined) "combined" .Values.combined
  "crds" .Values.crds "high-availability" .Values.highAvailability
  "monitoring" .Values.monitoring "openshift" .Values.openshift "simulation" .Values.simulation
  "simulation-crds" (and .Values.crds .Values.simulation) }}
{{- range $file, $isWanted := $wanted }}
  {{- if $isWanted }}
    {{- range $text := $.Files.Get (printf "files/%s.yaml" $file) | splitList "\n---\n" }}
      {{- $object := fromYaml $text }}
      {{- if eq $object.kind "Deployment" }}
---
{{ include "drover.deployment" (dict "root" $ "object" $object) }}
      {{- /* Helm makes the namespace, and installs the inventory's CRD from crds/. */ -}}
      {{- else if not (has $object.metadata.name (list "drover-system" "providers.clusterctl.cluster.x-k8s.io")) }}
---
{{ $text }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
