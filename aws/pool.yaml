AWSTemplateFormatVersion: "2010-09-09"
Description: The nodes of simfleet, in a spot group with an on-demand group to fall back on.

Parameters:
  ImageId:
    Description: An x86-64 Linux image with cloud-init, systemd, curl and unzip, such as Amazon Linux 2023.
    Type: AWS::EC2::Image::Id
  Subnets:
    Description: One subnet in each of as many availability zones as you have.
    Type: List<AWS::EC2::Subnet::Id>
  SecurityGroups:
    Description: They must let a node reach the Nomad servers, the dispatchers, S3 and the URLs below.
    Type: List<AWS::EC2::SecurityGroup::Id>
  MaxNodes:
    Description: The most instances of each group.
    Type: Number
    Default: 50
    MinValue: 1
  NomadServers:
    Description: A name or address, with an optional port, at which the Nomad servers take RPC.
    Type: String
    AllowedPattern: "[A-Za-z0-9.:_-]+"
  Datacenter:
    Description: The Nomad datacenter of the nodes.
    Type: String
    Default: dc1
    AllowedPattern: "[A-Za-z0-9._-]+"
  NomadUrl:
    Description: A release of Nomad, as a zip archive.
    Type: String
    AllowedPattern: "https?://[^'\\s]+"
  NomadSha256:
    Description: The SHA-256 of that file.
    Type: String
    AllowedPattern: "[0-9a-fA-F]{64}"
  SimfleetUrl:
    Description: The simfleet executable.
    Type: String
    AllowedPattern: "https?://[^'\\s]+"
  SimfleetSha256:
    Description: The SHA-256 of that file.
    Type: String
    AllowedPattern: "[0-9a-fA-F]{64}"
  SimcUrl:
    Description: A SimulationCraft executable that runs on the image. Leave it out if all sims use added engines.
    Type: String
    Default: ""
    AllowedPattern: "(https?://[^'\\s]+)?"
  SimcSha256:
    Description: The SHA-256 of that file.
    Type: String
    Default: ""
    AllowedPattern: "([0-9a-fA-F]{64})?"

Rules:
  SimcHasAChecksum:
    RuleCondition: !Not [!Equals [!Ref SimcUrl, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SimcSha256, ""]]
        AssertDescription: SimcUrl needs SimcSha256.

Resources:
  # Neither group states a DesiredCapacity, so that an update of the stack leaves
  # it to the autoscaler. Neither has weights: an instance is one node and one slot.
  SpotGroup:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: !Sub ${AWS::StackName}-spot
      MinSize: "0"
      MaxSize: !Ref MaxNodes
      VPCZoneIdentifier: !Ref Subnets
      # Only the autoscaler knows which node is idle.
      NewInstancesProtectedFromScaleIn: true
      # It would replace a busy node on a mere recommendation.
      CapacityRebalance: false
      MixedInstancesPolicy:
        InstancesDistribution:
          OnDemandBaseCapacity: 0
          OnDemandPercentageAboveBaseCapacity: 0
          SpotAllocationStrategy: price-capacity-optimized
        LaunchTemplate:
          LaunchTemplateSpecification:
            LaunchTemplateId: !Ref Node
            Version: !GetAtt Node.LatestVersionNumber
          # All have 8 vCPUs on 4 cores, and 16 GiB. A node is one slot whatever its size,
          # so keep them alike. The more there are, the rarer a shortage.
          Overrides:
            - InstanceType: c7i.2xlarge
            - InstanceType: c6a.2xlarge
            - InstanceType: c6i.2xlarge
            - InstanceType: c6id.2xlarge
            - InstanceType: c6in.2xlarge
            - InstanceType: c5a.2xlarge
            - InstanceType: c5.2xlarge
            - InstanceType: c5d.2xlarge
      Tags:
        # The IAM policies allow changes only to groups with this tag.
        - { Key: simfleet, Value: pool, PropagateAtLaunch: true }

  OnDemandGroup:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: !Sub ${AWS::StackName}-on-demand
      MinSize: "0"
      MaxSize: !Ref MaxNodes
      VPCZoneIdentifier: !Ref Subnets
      NewInstancesProtectedFromScaleIn: true
      MixedInstancesPolicy:
        InstancesDistribution:
          OnDemandPercentageAboveBaseCapacity: 100
          OnDemandAllocationStrategy: prioritized
        LaunchTemplate:
          LaunchTemplateSpecification:
            LaunchTemplateId: !Ref Node
            Version: !GetAtt Node.LatestVersionNumber
          Overrides:
            - InstanceType: c6a.2xlarge
            - InstanceType: c6i.2xlarge
            - InstanceType: c7i.2xlarge
            - InstanceType: c5.2xlarge
      Tags:
        - { Key: simfleet, Value: pool, PropagateAtLaunch: true }

  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: ec2.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        # The same as node-policy.json.
        - PolicyName: spot-watch
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: FindOwnGroup
                Effect: Allow
                Action: ["autoscaling:DescribeAutoScalingInstances"]
                Resource: "*"
              - Sid: LeaveOnNotice
                Effect: Allow
                Action: ["autoscaling:DetachInstances"]
                Resource: "*"
                Condition:
                  StringEquals: { "autoscaling:ResourceTag/simfleet": pool }

  NodeProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref NodeRole]

  Node:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: !Sub ${AWS::StackName}-node
      LaunchTemplateData:
        ImageId: !Ref ImageId
        SecurityGroupIds: !Ref SecurityGroups
        IamInstanceProfile:
          Arn: !GetAtt NodeProfile.Arn
        MetadataOptions:
          HttpTokens: required
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            # Nomad starts last, so a node that lacks a program never joins, and the
            # autoscaler replaces it. DESTDIR tries this out in a directory.
            set -eo pipefail
            bin="$DESTDIR/usr/local/bin"
            config="$DESTDIR/etc/nomad.d"
            units="$DESTDIR/etc/systemd/system"
            libraries="$DESTDIR/var/lib/simfleet/libraries"
            mkdir -p "$bin" "$config" "$units" "$libraries"
            downloads=$(mktemp -d)
            trap 'rm -rf "$downloads"' EXIT
            cd "$downloads"

            fetch() {
              curl --fail --silent --show-error --location --globoff --retry 5 --retry-connrefused \
                --connect-timeout 10 --max-time 300 --output "$1" "$2"
              echo "$3  $1" | sha256sum --check
            }
            fetch nomad.zip '${NomadUrl}' '${NomadSha256}'
            fetch simfleet '${SimfleetUrl}' '${SimfleetSha256}'
            if [ -n '${SimcUrl}' ]; then
              fetch simc '${SimcUrl}' '${SimcSha256}'
              install -m 755 simc "$bin"
            fi
            unzip -q nomad.zip nomad
            install -m 755 nomad simfleet "$bin"

            # For the exec driver's chroot: what the programs load, and the C and C++ runtime for
            # added engines. ldd fails on a static or missing program, and goes on with the others.
            for library in $(
              ldd /bin/sh "$bin/simfleet" "$bin/simc" 2>/dev/null | grep -o '/[^ ]* (0x' | cut -d' ' -f1
              /sbin/ldconfig -p | grep -oE '/[^ ]*/lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so\.[0-9]+$'
            ); do
              cp --dereference --parents "$library" "$libraries"
            done

            cat >"$config/spot-client.hcl" <<'END'
            # A spot node: a Nomad client that runs one chunk at a time.

            client {
              enabled   = true
              node_pool = "spot"

              # Nomad silently cuts the chunk job's kill_timeout down to this.
              max_kill_timeout = "30s"

              # A chunk reserves a static port, and Nomad offers each port once for every
              # address of a network. This network has one address, so the node has one slot.
              host_network "slot" {
                cidr = "127.0.0.1/32"
              }

              # All that a chunk sees under the exec driver. Nomad links or copies these for
              # every task, and its default, all of /usr, takes seconds. It skips a missing
              # path, and does not follow a file that is a symbolic link.
              chroot_env {
                "/usr/local/bin/simfleet" = "/usr/local/bin/simfleet"
                "/usr/local/bin/simc"     = "/usr/local/bin/simc"

                # Copies of the shared libraries that they need: see docs/installing.md.
                "/var/lib/simfleet/libraries" = "/"

                "/etc/passwd"          = "/etc/passwd"
                "/etc/group"           = "/etc/group"
                "/etc/ld.so.cache"     = "/etc/ld.so.cache"
                "/etc/hosts"           = "/etc/hosts"
                "/etc/resolv.conf"     = "/etc/resolv.conf"
                "/run/systemd/resolve" = "/run/systemd/resolve"

                # The certificate authorities, on Debian's and on Red Hat's family.
                "/etc/ssl/certs/ca-certificates.crt" = "/etc/ssl/certs/ca-certificates.crt"
                "/etc/pki/ca-trust/extracted/pem"    = "/etc/pki/ca-trust/extracted/pem"
              }
            }

            # Chunks do not need this. It is for a watcher that flushes the node's logs and
            # runs hooks on it, and for a local cluster.
            plugin "raw_exec" {
              config {
                enabled = true
              }
            }
            END

            mkdir -p -m 700 "$DESTDIR/var/lib/simfleet/engines"
            [ -n "$DESTDIR" ] || chown nobody /var/lib/simfleet/engines
            cat >"$config/engine-cache.hcl" <<'END'
            # For a spot node under the exec or docker driver, beside spot-client.hcl: the place
            # where it keeps the engines that its chunks fetch. Nomad does not start unless the
            # directory exists, and the chunks' user must own it:
            #
            #   install -d -o nobody -m 700 /var/lib/simfleet/engines
            #
            # Once every spot node has it: simfleet install --engine-volume engines ...

            client {
              host_volume "engines" {
                path = "/var/lib/simfleet/engines"
              }
            }
            END

            cat >"$config/node.hcl" <<'END'
            datacenter           = "${Datacenter}"
            data_dir             = "/var/lib/nomad"
            disable_update_check = true

            client {
              server_join {
                retry_join     = ["${NomadServers}"]
                retry_interval = "2s"
              }
            }
            END

            cat >"$units/nomad.service" <<'END'
            [Unit]
            Description=Nomad client
            Wants=network-online.target
            After=network-online.target

            [Service]
            ExecStart=/usr/local/bin/nomad agent -config /etc/nomad.d
            # A chunk outlives a restart of the agent.
            KillMode=process
            KillSignal=SIGINT
            Restart=always
            RestartSec=2
            LimitNOFILE=65536
            TasksMax=infinity

            [Install]
            WantedBy=multi-user.target
            END
            systemctl daemon-reload
            systemctl enable --now --no-block nomad

  # CloudFormation deletes a group by shrinking it to nothing, which protected instances
  # never allow. This depends on the groups, so it is deleted first, and deletes them by force.
  GroupDeletion:
    Type: AWS::CloudFormation::CustomResource
    Properties:
      ServiceToken: !GetAtt GroupDeleter.Arn
      Groups: [!Ref SpotGroup, !Ref OnDemandGroup]

  GroupDeleter:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Timeout: 900
      Role: !GetAtt GroupDeleterRole.Arn
      Code:
        ZipFile: |
          import time

          import boto3
          import cfnresponse


          def handler(event, context):
              status, reason = cfnresponse.SUCCESS, None
              try:
                  # An update that is rolled back deletes this resource too, and must leave the groups.
                  if event["RequestType"] == "Delete" and is_being_deleted(event["StackId"]):
                      delete_groups(event["ResourceProperties"]["Groups"], context)
              except Exception as error:
                  status, reason = cfnresponse.FAILED, str(error)[:1000]
              cfnresponse.send(event, context, status, {}, "groups", reason=reason)


          def is_being_deleted(stack):
              stacks = boto3.client("cloudformation").describe_stacks(StackName=stack)["Stacks"]
              return stacks[0]["StackStatus"] == "DELETE_IN_PROGRESS"


          def delete_groups(names, context):
              scaling = boto3.client("autoscaling")

              def remaining():
                  return scaling.describe_auto_scaling_groups(AutoScalingGroupNames=names)["AutoScalingGroups"]

              for group in remaining():
                  if not group.get("Status"):  # It has one only while it is being deleted.
                      scaling.delete_auto_scaling_group(AutoScalingGroupName=group["AutoScalingGroupName"], ForceDelete=True)
              while remaining():
                  if context.get_remaining_time_in_millis() < 30_000:
                      raise TimeoutError("the groups' instances are still ending: delete the stack again")
                  time.sleep(10)

  GroupDeleterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: delete-groups
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["cloudformation:DescribeStacks"]
                Resource: !Ref AWS::StackId
              - Effect: Allow
                Action: ["autoscaling:DescribeAutoScalingGroups"]
                Resource: "*"
              - Effect: Allow
                Action: ["autoscaling:DeleteAutoScalingGroup"]
                Resource:
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-spot
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-on-demand

Outputs:
  Groups:
    Description: The value of "groups" in the target's config.
    Value: !Sub ${SpotGroup},${OnDemandGroup}
