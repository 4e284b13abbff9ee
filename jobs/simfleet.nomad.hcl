# The job that users dispatch. It submits the sim and follows it: its log shows
# progress and the ranking, and it succeeds or fails with the sim.
#
#   nomad job run jobs/simfleet.nomad.hcl
#   nomad job dispatch -meta id=my-sim simfleet gear.simc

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

variable "memory" {
  description = "Megabytes for each dispatch."
  type        = number
  default     = 64
}

variable "acl" {
  description = "Whether Nomad has ACLs. Each tenant's namespace then has a copy of this job."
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

  dispatchers_from_service = <<-EOT
    {{ range nomadService "simfleet" -}}
    http{{ if .Tags | contains "https" }}s{{ end }}://{{ if .Address | contains ":" }}[{{ .Address }}]{{ else }}{{ .Address }}{{ end }}:{{ .Port }}
    {{ end -}}
  EOT

  # A template sees no service of another namespace.
  dispatchers_from_variable = <<-EOT
    {{ with nomadVar "simfleet/dispatchers@simfleet" }}{{ .addrs }}{{ end }}
  EOT
}

job "simfleet" {
  type      = "batch"
  node_pool = "default"

  # Without a payload, the meta "input" names an uploaded input.
  parameterized {
    payload = "optional"
    # With ACLs on, the namespace gives the tier and the user.
    meta_optional = concat(
      ["id", "input", "follow", "smart", "top", "target_error", "iterations", "chunk_size"],
      ["top_gear", "lock", "leave_out", "no_enchant_copy"],
      ["engine", "reuse", "label", "webhook"],
      var.acl ? [] : ["tier", "user"],
    )
  }

  group "sim" {
    # A non-zero exit is the sim's outcome, and running again would not change it.
    restart {
      attempts = 0
      mode     = "fail"
    }

    reschedule {
      attempts  = 0
      unlimited = false
    }

    # Nomad would reserve 300 MB for each waiting sim.
    ephemeral_disk {
      size = 10
    }

    task "follow" {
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
        args = [
          "follow",
          "--payload", "${NOMAD_TASK_DIR}/payload",
          "--addr-file", "${NOMAD_TASK_DIR}/dispatchers",
        ]
      }

      # NOMAD_TOKEN, by which the API knows the tenant: see nomad/acl/follower.hcl.
      identity {
        env = var.acl
      }

      env {
        SIMFLEET_CACERT = var.api_ca
      }

      # Nomad writes no file for an empty payload.
      dispatch_payload {
        file = "payload"
      }

      # Rewritten as replicas come and go, while the task carries on. With "noop",
      # Nomad does not kill the task when the template runs out of retries.
      template {
        destination = "local/dispatchers"
        change_mode = "noop"
        data        = var.acl ? local.dispatchers_from_variable : local.dispatchers_from_service
      }

      resources {
        cpu    = 10
        memory = var.memory
      }

      logs {
        max_files     = 2
        max_file_size = 2
      }
    }
  }
}
