{{ include "slicepack.writePolicy" (dict "root" . "namespace" false) }}
