{{- $isCluster := not (empty .Values.postgres.secret) }}
{{- $files := include "statehive.files" . | fromYaml }}
{{- if not (dig "limits" "memory" "" (.Values.resources | default dict)) }}
{{- fail "resources.limits.memory is needed: the server keeps within it, and would otherwise count on the whole machine" }}
{{- end }}
{{- if and .Values.serviceMonitor.tokenSecret (not .Values.tokensSecret) }}
{{- fail "serviceMonitor.tokenSecret needs a tokensSecret that lists its token" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "statehive.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ ternary .Values.postgres.nodes 1 $isCluster }}
  serviceName: {{ include "statehive.name" . }}-nodes
  podManagementPolicy: Parallel
  {{- if $isCluster }}
  minReadySeconds: 10 # For a node to get its shards back before the next is restarted.
  {{- end }}
  selector:
    matchLabels:
      {{- include "statehive.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "statehive.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # Their variables could be taken for the server's own.
      terminationGracePeriodSeconds: 60 # For a node to hand its shards over.
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- if $isCluster }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "statehive.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: server
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "statehive.args" . | trim | nindent 12 }}
          env:
            - name: STATEHIVE_DEFINITIONS # Empty, it keeps the image's examples out.
              value: {{ ternary "/etc/statehive/definitions" "" (hasKey $files "definitions") | quote }}
            - name: STATEHIVE_STORE
            {{- if $isCluster }}
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.postgres.secret | quote }}
                  key: {{ .Values.postgres.key | quote }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            {{- else }}
              value: /var/lib/statehive/store
            {{- end }}
            {{- if .Values.postgres.caSecret }}
            - name: PGSSLROOTCERT
              value: /etc/statehive/postgres/ca.crt
            - name: PGSSLMODE
              value: verify-full
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9464
            {{- if .Values.http.enabled }}
            - name: http
              containerPort: 8080
            {{- end }}
          # The port opens once the store is loaded.
          startupProbe:
            tcpSocket:
              port: grpc
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          # Through the socket, since Kubernetes' own gRPC probe cannot use TLS.
          readinessProbe:
            exec:
              command: [statehive, --server, "unix:/tmp/statehive.sock", health, --timeout, 3s]
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # Not the health check: a restart would mend neither a full disk nor a database that is down.
          livenessProbe:
            tcpSocket:
              port: grpc
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/statehive
            - name: tmp
              mountPath: /tmp
            {{- range $folder, $_ := $files }}
            - name: {{ $folder }}
              mountPath: /etc/statehive/{{ $folder }}
              readOnly: true
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- if $isCluster }}
        - name: data # Only for the token that the nodes make.
          emptyDir: {}
        {{- end }}
        {{- range $folder, $volume := $files }}
        - name: {{ $folder }}
          {{- toYaml $volume | nindent 10 }}
        {{- end }}
  {{- if not $isCluster }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.volume.size | quote }}
  {{- end }}
