AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  All that simfleet needs on AWS: a network, three servers, a bucket, a load balancer, the spot groups and the secrets.
  It has not run on real AWS. See docs/aws.md.

Parameters:
  ImageId:
    Description: Amazon Linux 2023 for x86-64, and not its minimal edition. It cannot be changed later.
    Type: AWS::EC2::Image::Id
  NodeImageId:
    Description: A newer image of that kind, for spot nodes that start from now on.
    Type: String
    Default: ""
    AllowedPattern: "(ami-[0-9a-f]+)?"
  Zones:
    Description: Three availability zones that offer ServerType.
    Type: List<AWS::EC2::AvailabilityZone::Name>
  AllowedCidr:
    Description: Who may reach the load balancer, such as 203.0.113.7/32.
    Type: String
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/\d{1,2}'
  CertificateArn:
    Description: The load balancer's certificate in Certificate Manager.
    Type: String
    AllowedPattern: "arn:.+"
  SshPublicKey:
    Description: The operator's RSA or Ed25519 public key, for the user ec2-user on the servers. It cannot be changed later.
    Type: String
    AllowedPattern: "ssh-(rsa|ed25519) .+"
  MaxNodes:
    Description: The most instances of each group.
    Type: Number
    Default: 10
    MinValue: 1
  ServerType:
    Description: The servers' instance type. A change restarts all three at once.
    Type: String
    Default: m6i.large
  Network:
    Description: The first two numbers of the network's addresses. It cannot be changed later.
    Type: String
    Default: "10.42"
    AllowedPattern: '10\.\d{1,3}|172\.(1[689]|2\d|3[01])|192\.168'
  DomainName:
    Description: A name that you point at the load balancer. Without one, users use the load balancer's own.
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.-]*"

Conditions:
  HasNodeImage: !Not [!Equals [!Ref NodeImageId, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]

Resources:
  # ---- The network. Hosts have public addresses in place of a NAT gateway, and the
  # firewalls let nothing in from outside.

  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: !Sub ${Network}.0.0/16
      EnableDnsHostnames: true
      Tags: [{ Key: Name, Value: !Ref AWS::StackName }]

  Gateway:
    Type: AWS::EC2::InternetGateway
  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway }

  Routes:
    Type: AWS::EC2::RouteTable
    Properties: { VpcId: !Ref Vpc }
  InternetRoute:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties: { RouteTableId: !Ref Routes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway }
  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Properties:
      VpcId: !Ref Vpc
      VpcEndpointType: Gateway
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref Routes]

  # The servers have subnets to themselves, so that nothing else takes their addresses.
  ServerSubnet1:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [0, !Ref Zones]
      CidrBlock: !Sub ${Network}.1.0/24
      MapPublicIpOnLaunch: true
  ServerRoutes1:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref ServerSubnet1, RouteTableId: !Ref Routes }

  ServerSubnet2:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [1, !Ref Zones]
      CidrBlock: !Sub ${Network}.2.0/24
      MapPublicIpOnLaunch: true
  ServerRoutes2:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref ServerSubnet2, RouteTableId: !Ref Routes }

  ServerSubnet3:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [2, !Ref Zones]
      CidrBlock: !Sub ${Network}.3.0/24
      MapPublicIpOnLaunch: true
  ServerRoutes3:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref ServerSubnet3, RouteTableId: !Ref Routes }

  NodeSubnet1:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [0, !Ref Zones]
      CidrBlock: !Sub ${Network}.16.0/20
      MapPublicIpOnLaunch: true
  NodeRoutes1:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref NodeSubnet1, RouteTableId: !Ref Routes }

  NodeSubnet2:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [1, !Ref Zones]
      CidrBlock: !Sub ${Network}.32.0/20
      MapPublicIpOnLaunch: true
  NodeRoutes2:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref NodeSubnet2, RouteTableId: !Ref Routes }

  NodeSubnet3:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [2, !Ref Zones]
      CidrBlock: !Sub ${Network}.48.0/20
      MapPublicIpOnLaunch: true
  NodeRoutes3:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref NodeSubnet3, RouteTableId: !Ref Routes }

  BalancerFirewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The load balancer
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: !Ref AllowedCidr }

  TunnelFirewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The tunnel for ssh
      VpcId: !Ref Vpc

  NodeFirewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The spot nodes, to which nothing connects
      VpcId: !Ref Vpc
      SecurityGroupEgress:
        - { IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0 }
        - { IpProtocol: tcp, FromPort: 4647, ToPort: 4647, CidrIp: !Sub "${Network}.0.0/22" }
        - { IpProtocol: tcp, FromPort: 7700, ToPort: 7701, CidrIp: !Sub "${Network}.0.0/22" }

  ServerFirewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The servers
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, SourceSecurityGroupId: !Ref TunnelFirewall }
        - { IpProtocol: tcp, FromPort: 7700, ToPort: 7701, SourceSecurityGroupId: !Ref BalancerFirewall }
        - { IpProtocol: tcp, FromPort: 4647, ToPort: 4647, SourceSecurityGroupId: !Ref NodeFirewall }
        - { IpProtocol: tcp, FromPort: 7700, ToPort: 7701, SourceSecurityGroupId: !Ref NodeFirewall }
  BetweenServers:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: !Ref ServerFirewall, IpProtocol: "-1", SourceSecurityGroupId: !Ref ServerFirewall }

  # ---- The ways in: ssh for operators, and a load balancer for the API.

  Tunnel:
    Type: AWS::EC2::InstanceConnectEndpoint
    Properties:
      SubnetId: !Ref NodeSubnet1
      SecurityGroupIds: [!Ref TunnelFirewall]
      PreserveClientIp: false

  SshKey:
    Type: AWS::EC2::KeyPair
    Properties:
      KeyName: !Ref AWS::StackName
      PublicKeyMaterial: !Ref SshPublicKey

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    DependsOn: GatewayAttachment
    Properties:
      Type: application
      Scheme: internet-facing
      Subnets: [!Ref NodeSubnet1, !Ref NodeSubnet2, !Ref NodeSubnet3]
      SecurityGroups: [!Ref BalancerFirewall]
      # Long polls, and the wait while a large input is checked, send nothing.
      LoadBalancerAttributes: [{ Key: idle_timeout.timeout_seconds, Value: "900" }]

  ApiListener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Balancer
      Port: 443
      Protocol: HTTPS
      Certificates: [{ CertificateArn: !Ref CertificateArn }]
      SslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      DefaultActions: [{ Type: forward, TargetGroupArn: !Ref ApiTargets }]
  ApiTargets:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties:
      VpcId: !Ref Vpc
      TargetType: ip
      Protocol: HTTPS
      Port: 7700
      HealthCheckProtocol: HTTPS
      HealthCheckPath: /v1/health
      HealthCheckIntervalSeconds: 10
      HealthyThresholdCount: 2
      # Nomad may put either replica on any server. So two of these six are healthy.
      Targets:
        - { Id: !Sub "${Network}.1.10", Port: 7700 }
        - { Id: !Sub "${Network}.2.10", Port: 7700 }
        - { Id: !Sub "${Network}.3.10", Port: 7700 }
        - { Id: !Sub "${Network}.1.10", Port: 7701 }
        - { Id: !Sub "${Network}.2.10", Port: 7701 }
        - { Id: !Sub "${Network}.3.10", Port: 7701 }

  # ---- The bucket, which outlives the stack, and the secrets, which start empty.

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration: { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      LifecycleConfiguration:
        Rules: [{ Status: Enabled, AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } }]

  BucketNeedsTls:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: { Bool: { "aws:SecureTransport": "false" } }

  ServerSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}-server
      Description: server.tar.gz from simfleet bootstrap init
  SpotSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}-spot
      Description: spot.tar.gz from simfleet bootstrap init

  # ---- The servers: Nomad, Consul, the dispatcher and the autoscaler.

  ServerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: ec2.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: server
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Ref ServerSecret
              # As in bucket-policy.json.
              - Effect: Allow
                Action: ["s3:ListBucket"]
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
                Resource: !Sub ${Bucket.Arn}/*
              # Hosts run these as root, so neither the dispatcher nor a URL that it signs may change them.
              - Effect: Deny
                Action: ["s3:PutObject", "s3:DeleteObject"]
                Resource: !Sub ${Bucket.Arn}/programs/*
              # As in autoscaler-policy.json, for this stack's groups.
              - Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingGroups
                  - autoscaling:DescribeScalingActivities
                  - autoscaling:DescribeScheduledActions
                  - ec2:DescribeInstances
                Resource: "*"
              - Effect: Allow
                Action:
                  - autoscaling:BatchDeleteScheduledAction
                  - autoscaling:BatchPutScheduledUpdateGroupAction
                  - autoscaling:SetDesiredCapacity
                  - autoscaling:SetInstanceProtection
                  - autoscaling:SuspendProcesses
                  - autoscaling:TerminateInstanceInAutoScalingGroup
                  - autoscaling:UpdateAutoScalingGroup
                Resource:
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-spot
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-on-demand
  ServerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { Roles: [!Ref ServerRole] }

  Server:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: !Sub ${AWS::StackName}-server
      LaunchTemplateData:
        KeyName: !Ref SshKey
        SecurityGroupIds: [!Ref ServerFirewall]
        IamInstanceProfile: { Arn: !GetAtt ServerProfile.Arn }
        MetadataOptions: { HttpTokens: required, HttpPutResponseHopLimit: 1 }
        # Nomad's and Consul's data is on this volume, which outlasts a reboot or a stop.
        BlockDeviceMappings: [{ DeviceName: /dev/xvda, Ebs: { VolumeType: gp3, VolumeSize: 40, Encrypted: true } }]
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            set -eo pipefail
            export AWS_DEFAULT_REGION=${AWS::Region}
            work=$(mktemp -d)
            trap 'rm -rf "$work"' EXIT
            cd "$work"

            set_up() {
              aws secretsmanager get-secret-value --secret-id ${AWS::StackName}-server --query SecretBinary --output text >secret &&
                aws s3 cp --only-show-errors s3://${Bucket}/programs/simfleet.tar.gz . &&
                tar -xzf simfleet.tar.gz --strip-components=1 &&
                bin/simfleet bootstrap host - --start <secret
            }
            # This waits until the operator has stored the secret and the release.
            until set_up; do sleep 15; done

  # An update that would replace a server fails, because its address is taken. That protects the data.
  Server1:
    Type: AWS::EC2::Instance
    DependsOn: [InternetRoute, S3Endpoint, ServerRoutes1]
    Properties:
      LaunchTemplate: { LaunchTemplateId: !Ref Server, Version: !GetAtt Server.LatestVersionNumber }
      ImageId: !Ref ImageId
      InstanceType: !Ref ServerType
      SubnetId: !Ref ServerSubnet1
      PrivateIpAddress: !Sub ${Network}.1.10
      Tags: [{ Key: Name, Value: !Sub "${AWS::StackName}-server-1" }]

  Server2:
    Type: AWS::EC2::Instance
    DependsOn: [InternetRoute, S3Endpoint, ServerRoutes2]
    Properties:
      LaunchTemplate: { LaunchTemplateId: !Ref Server, Version: !GetAtt Server.LatestVersionNumber }
      ImageId: !Ref ImageId
      InstanceType: !Ref ServerType
      SubnetId: !Ref ServerSubnet2
      PrivateIpAddress: !Sub ${Network}.2.10
      Tags: [{ Key: Name, Value: !Sub "${AWS::StackName}-server-2" }]

  Server3:
    Type: AWS::EC2::Instance
    DependsOn: [InternetRoute, S3Endpoint, ServerRoutes3]
    Properties:
      LaunchTemplate: { LaunchTemplateId: !Ref Server, Version: !GetAtt Server.LatestVersionNumber }
      ImageId: !Ref ImageId
      InstanceType: !Ref ServerType
      SubnetId: !Ref ServerSubnet3
      PrivateIpAddress: !Sub ${Network}.3.10
      Tags: [{ Key: Name, Value: !Sub "${AWS::StackName}-server-3" }]

  # ---- The spot nodes.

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
        - PolicyName: node
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Ref SpotSecret
              # Nothing else in the bucket: a worker has presigned URLs.
              - Effect: Allow
                Action: ["s3:GetObject"]
                Resource: !Sub ${Bucket.Arn}/programs/*
              # As in node-policy.json, for this stack's groups.
              - Effect: Allow
                Action: ["autoscaling:DescribeAutoScalingInstances"]
                Resource: "*"
              - Effect: Allow
                Action: ["autoscaling:DetachInstances"]
                Resource:
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-spot
                  - !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-on-demand
  NodeProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { Roles: [!Ref NodeRole] }

  Node:
    Type: AWS::EC2::LaunchTemplate
    # So the groups are deleted before the gateway, which cannot go while a host has a public address.
    DependsOn: InternetRoute
    Properties:
      LaunchTemplateName: !Sub ${AWS::StackName}-node
      LaunchTemplateData:
        ImageId: !If [HasNodeImage, !Ref NodeImageId, !Ref ImageId]
        SecurityGroupIds: [!Ref NodeFirewall]
        IamInstanceProfile: { Arn: !GetAtt NodeProfile.Arn }
        MetadataOptions: { HttpTokens: required, HttpPutResponseHopLimit: 1 }
        BlockDeviceMappings: [{ DeviceName: /dev/xvda, Ebs: { VolumeType: gp3, VolumeSize: 30, Encrypted: true } }]
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            set -eo pipefail
            export AWS_DEFAULT_REGION=${AWS::Region}
            work=$(mktemp -d)
            trap 'rm -rf "$work"' EXIT
            cd "$work"

            # Only root may ask the metadata service. The watcher is root, and a chunk is not,
            # so it cannot get the node's role. DESTDIR tries this out in a directory.
            until dnf install --assumeyes --quiet nftables; do sleep 15; done
            cat >"$DESTDIR/etc/sysconfig/nftables.conf" <<'END'
            table ip simfleet {
              chain output {
                type filter hook output priority 0
                ip daddr 169.254.169.254 meta skuid != 0 reject
              }
            }
            END
            systemctl enable --now nftables

            set_up() {
              aws secretsmanager get-secret-value --secret-id ${AWS::StackName}-spot --query SecretBinary --output text >secret &&
                aws s3 cp --only-show-errors s3://${Bucket}/programs/simfleet.tar.gz . &&
                tar -xzf simfleet.tar.gz --strip-components=1 &&
                bin/simfleet bootstrap host - <secret
            }
            # This waits until the operator has stored the secret and the release.
            until set_up; do sleep 15; done

  # Neither group states a DesiredCapacity, so that an update of the stack leaves
  # it to the autoscaler. Neither has weights: an instance is one node and one slot.
  SpotGroup:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: !Sub ${AWS::StackName}-spot
      MinSize: "0"
      MaxSize: !Ref MaxNodes
      VPCZoneIdentifier: [!Ref NodeSubnet1, !Ref NodeSubnet2, !Ref NodeSubnet3]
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
        - { Key: Name, Value: !Sub "${AWS::StackName}-node", PropagateAtLaunch: true }

  OnDemandGroup:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: !Sub ${AWS::StackName}-on-demand
      MinSize: "0"
      MaxSize: !Ref MaxNodes
      VPCZoneIdentifier: [!Ref NodeSubnet1, !Ref NodeSubnet2, !Ref NodeSubnet3]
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
        - { Key: Name, Value: !Sub "${AWS::StackName}-node", PropagateAtLaunch: true }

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
  InitFlags:
    Description: The flags for simfleet bootstrap init.
    Value: !Sub
      - >-
        --servers ${Network}.1.10,${Network}.2.10,${Network}.3.10 --ssh-user ec2-user --public-url https://${Host}
        --cloud aws --groups ${SpotGroup},${OnDemandGroup} --s3-region ${AWS::Region} --bucket ${Bucket} --s3-instance-role
      - Host: !If [HasDomain, !Ref DomainName, !GetAtt Balancer.DNSName]
  Url:
    Description: Where users reach the API and the web page.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Balancer.DNSName}"]
  Balancer:
    Description: The name to point DomainName at.
    Value: !GetAtt Balancer.DNSName
  Bucket:
    Description: It has the release and the results, and is kept when the stack is deleted.
    Value: !Ref Bucket
  Tunnel:
    Description: The EC2 Instance Connect Endpoint through which ssh reaches the servers.
    Value: !Ref Tunnel
