# The watcher: on every spot node, it waits for the cloud's notice that the
# machine will be taken. docs/interruptions.md has each cloud's metadata address.
#
#   nomad job run -var cloud=aws -var metadata_addr=URL jobs/simfleet-spot-watch.nomad.hcl

variable "cloud" {
  description = "aws or gce."
  type        = string
}

variable "metadata_addr" {
  description = "URL of the cloud's metadata service, as seen from a spot node."
  type        = string
}

variable "binary" {
  description = "simfleet: its path on the spot nodes, or a URL with ?checksum=sha256:HEX."
  type        = string
  default     = "/usr/local/bin/simfleet"

  validation {
    condition     = length(split("://", regex_replace(var.binary, "^https?://.*[?&]checksum=sha256:[0-9a-fA-F]{64}$", ""))) == 1
    error_message = "A URL must be http or https, and end in checksum=sha256: and the file's 64 hexadecimal digits."
  }
}

variable "driver" {
  description = "raw_exec or exec. Under exec, the watcher sees neither the node's logs nor hooks outside its chroot."
  type        = string
  default     = "raw_exec"
}

variable "node_pool" {
  description = "The pool whose nodes run chunks. It must exist."
  type        = string
  default     = "spot"
}

variable "autoscaling_endpoint" {
  description = "URL of EC2 Auto Scaling; empty is Amazon's in the node's region."
  type        = string
  default     = ""
}

variable "hook" {
  description = "Path of a program to run on a notice."
  type        = string
  default     = ""
}

variable "flush_hook" {
  description = "Path of a program that sends the node's logs elsewhere."
  type        = string
  default     = ""
}

variable "hook_timeout" {
  description = "How long either hook may run."
  type        = string
  default     = "20s"
}

variable "nomad_addr" {
  description = "Nomad's HTTP API, for a node on which Nomad could make no task API socket."
  type        = string
  default     = "http://127.0.0.1:4646"
}

variable "memory" {
  description = "Megabytes for the watcher and its hooks together."
  type        = number
  default     = 128
}

locals {
  download = length(split("://", var.binary)) > 1
}

job "simfleet-spot-watch" {
  type      = "system"
  node_pool = var.node_pool

  # No deployments: nodes vanish in the middle of them.
  update {
    max_parallel = 0
  }

  group "watch" {
    # Nomad would not place the job again on a node that is being drained, so the task
    # restarts in place. Ten restarts at this delay take the whole interval, so it
    # never waits long for new attempts.
    restart {
      delay    = "500ms"
      attempts = 10
      interval = "5s"
      mode     = "delay"
    }

    ephemeral_disk {
      size = 10
    }

    # The task's name is short because it is part of the socket's path.
    task "watch" {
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
          [
            "spot-watch",
            "--cloud", var.cloud,
            "--metadata-addr", var.metadata_addr,
            "--node-id", "${node.unique.id}",
            "--task-api", "${NOMAD_SECRETS_DIR}/api.sock",
            "--state-dir", "${NOMAD_TASK_DIR}",
            "--logs", "${NOMAD_ALLOC_DIR}/../../*/alloc/logs/*",
            "--hook-timeout", var.hook_timeout,
          ],
          var.autoscaling_endpoint == "" ? [] : ["--autoscaling-endpoint", var.autoscaling_endpoint],
          var.hook == "" ? [] : ["--hook", var.hook],
          var.flush_hook == "" ? [] : ["--flush-hook", var.flush_hook],
        )
      }

      # NOMAD_TOKEN, which the socket asks for even with ACLs off. With them on,
      # it has the policy nomad/acl/spot-watch.hcl.
      identity {
        env = true
      }

      env {
        NOMAD_ADDR = var.nomad_addr
      }

      resources {
        cpu    = 20
        memory = var.memory
      }

      logs {
        max_files     = 2
        max_file_size = 1
      }
    }
  }
}
