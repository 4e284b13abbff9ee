# The dispatcher: every replica answers the API, and the one that holds the
# lock in Consul dispatches chunks.
#
#   nomad var put nomad/jobs/simfleet-dispatcher AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=...
#   nomad job run -var s3_endpoint=https://s3.example.com jobs/simfleet-dispatcher.nomad.hcl

variable "binary" {
  description = "simfleet: its path on the stable nodes, or a URL with ?checksum=sha256:HEX."
  type        = string
  default     = "/usr/local/bin/simfleet"

  validation {
    condition     = length(split("://", regex_replace(var.binary, "^https?://.*[?&]checksum=sha256:[0-9a-fA-F]{64}$", ""))) == 1
    error_message = "A URL must be http or https, and end in checksum=sha256: and the file's 64 hexadecimal digits."
  }
}

variable "driver" {
  description = "raw_exec or exec."
  type        = string
  default     = "raw_exec"
}

variable "ports" {
  description = "One replica for each port. They differ so that all fit on one node."
  type        = list(number)
  default     = [7700, 7701]
}

variable "nomad_addr" {
  description = "Nomad's HTTP API, as seen from the stable nodes."
  type        = string
  default     = "http://127.0.0.1:4646"
}

variable "consul_addr" {
  description = "Consul's HTTP API, as seen from the stable nodes."
  type        = string
  default     = "http://127.0.0.1:8500"
}

variable "s3_endpoint" {
  description = "URL of the S3 server. The spot nodes must reach it under the same URL."
  type        = string
}

variable "s3_region" {
  description = "The bucket's region."
  type        = string
  default     = "us-east-1"
}

variable "bucket" {
  description = "The bucket for inputs and results. The dispatcher creates it if need be."
  type        = string
  default     = "simfleet"
}

variable "profiles" {
  description = "SimC's bundled profiles/ on the stable nodes, for inputs that include one."
  type        = string
  default     = ""
}

variable "memory" {
  description = "Megabytes for each replica."
  type        = number
  default     = 1024
}

variable "allow_unauthenticated" {
  description = "Lets the API listen beyond loopback although Nomad has no ACLs."
  type        = bool
  default     = false
}

variable "allow_hosts" {
  description = "DNS names by which callers reach an API that has no ACLs."
  type        = list(string)
  default     = []
}

variable "public_url" {
  description = "The URL by which users reach the dispatcher, such as a load balancer's. Shared links start with it."
  type        = string
  default     = ""
}

variable "replicas_per_node" {
  description = "The most replicas on one node; 0 is no limit. Give 1 if the pool has a node for each."
  type        = number
  default     = 0
}

variable "tls" {
  description = "Whether the Nomad variable has SIMFLEET_TLS_CERT and SIMFLEET_TLS_KEY, with which the API serves HTTPS."
  type        = bool
  default     = false
}

variable "api_ca" {
  description = "The authority of the API's certificate, as PEM, unless the system knows it."
  type        = string
  default     = ""
}

locals {
  download = length(split("://", var.binary)) > 1
  scheme   = var.tls ? "https" : "http"

  # The environment variables that name a file. For each of them, the Nomad variable
  # holds the file's content.
  files = [
    "NOMAD_CACERT", "NOMAD_CLIENT_CERT", "NOMAD_CLIENT_KEY",
    "CONSUL_CACERT", "CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY",
    "SIMFLEET_TLS_CERT", "SIMFLEET_TLS_KEY",
  ]
}

job "simfleet-dispatcher" {
  type      = "service"
  node_pool = "default"

  # No deployments: Nomad would not replace a replica after a failed one.
  # `simfleet install` restarts the replicas one at a time.
  update {
    max_parallel = 0
  }

  dynamic "constraint" {
    for_each = var.replicas_per_node > 0 ? [var.replicas_per_node] : []

    content {
      operator  = "distinct_property"
      attribute = "${node.unique.id}"
      value     = format("%d", constraint.value)
    }
  }

  dynamic "group" {
    for_each = var.ports
    labels   = [format("replica-%d", group.key + 1)]

    content {
      network {
        port "http" {
          static = group.value
        }
      }

      service {
        name     = "simfleet"
        provider = "nomad"
        port     = "http"
        tags     = [local.scheme]
      }

      # Ten restarts at this delay take the whole interval, so a replica that has used
      # up its attempts waits only briefly for new ones.
      restart {
        delay    = "500ms"
        attempts = 10
        interval = "5s"
        mode     = "delay"

        # So that `nomad job restart` loads changed secrets.
        render_templates = true
      }

      reschedule {
        delay          = "5s"
        delay_function = "constant"
        unlimited      = true
      }

      task "dispatcher" {
        driver = var.driver

        dynamic "artifact" {
          for_each = local.download ? [var.binary] : []

          content {
            source      = artifact.value
            destination = "local/simfleet"
            mode        = "file"
          }
        }

        config {
          command = local.download ? "${NOMAD_TASK_DIR}/simfleet" : var.binary
          args = concat(
            ["dispatcher", "--listen", "${NOMAD_ADDR_http}", "--advertise", "${local.scheme}://${NOMAD_ADDR_http}"],
            var.profiles == "" ? [] : ["--profiles", var.profiles],
            var.public_url == "" ? [] : ["--public-url", var.public_url],
            var.allow_unauthenticated ? ["--allow-unauthenticated"] : [],
            [for name in var.allow_hosts : "--allow-host=${name}"],
          )
        }

        # NOMAD_TOKEN, which has the policy nomad/acl/dispatcher.hcl.
        identity {
          env = true
        }

        env {
          NOMAD_ADDR       = var.nomad_addr
          CONSUL_HTTP_ADDR = var.consul_addr
          AWS_ENDPOINT_URL = var.s3_endpoint
          AWS_REGION       = var.s3_region
          SIMFLEET_BUCKET  = var.bucket
          SIMFLEET_CACERT  = var.api_ca
          # A task would inherit the agent's TMPDIR, which does not exist in a chroot.
          TMPDIR = "${NOMAD_ALLOC_DIR}/tmp"
        }

        # Whoever may read jobs can read a jobspec, so the credentials are in a
        # Nomad variable. Each of its items becomes an environment variable.
        #
        # The templates are rendered once. If they watched the variable, a change would
        # restart all replicas together, and Nomad would kill them when its servers
        # have been out of reach for five minutes.
        template {
          destination = "secrets/credentials.env"
          env         = true
          once        = true
          change_mode = "noop"
          data        = <<-EOT
            {{ $files := split " " "${join(" ", local.files)}" -}}
            {{ with nomadVar "nomad/jobs/simfleet-dispatcher" }}{{ range .Tuples -}}
            {{ .K }}={{ if $files | contains .K }}{{ printf "%s/%s" (env "NOMAD_SECRETS_DIR") .K | toJSON }}{{ else }}{{ .V | toJSON }}{{ end }}
            {{ end }}{{ end -}}
          EOT
        }

        dynamic "template" {
          for_each = local.files

          content {
            destination = "secrets/${template.value}"
            once        = true
            change_mode = "noop"
            data        = <<-EOT
              {{ with nomadVar "nomad/jobs/simfleet-dispatcher" }}{{ (index . "${template.value}").Value }}{{ end }}
            EOT
          }
        }

        resources {
          cpu    = 200
          memory = var.memory
        }
      }
    }
  }
}
